set(COMMON_SOURCES
    ${CMAKE_CURRENT_LIST_DIR}/op/binary_op.cpp
    ${CMAKE_CURRENT_LIST_DIR}/op/unary_op.cpp
)

set(TESTS
    ${CMAKE_CURRENT_LIST_DIR}/common_optimizations/gelu_fusion.cpp
)

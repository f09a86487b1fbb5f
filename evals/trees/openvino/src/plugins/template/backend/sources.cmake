set(OPS_SRC
    ${CMAKE_CURRENT_LIST_DIR}/ops/erf.cpp
)

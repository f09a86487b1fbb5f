set(GPU_PLUGIN_OPS_SOURCES
    ${CMAKE_CURRENT_LIST_DIR}/src/plugin/ops/unary.cpp
)

set(GPU_GRAPH_SOURCES
    ${CMAKE_CURRENT_LIST_DIR}/activation.cpp
    ${CMAKE_CURRENT_LIST_DIR}/registry/activation_impls.cpp
)

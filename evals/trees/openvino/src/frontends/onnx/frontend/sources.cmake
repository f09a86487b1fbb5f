set(ONNX_SOURCES
    ${CMAKE_CURRENT_LIST_DIR}/src/op/com.microsoft/gelu.cpp
    ${CMAKE_CURRENT_LIST_DIR}/src/op/erf.cpp
    ${CMAKE_CURRENT_LIST_DIR}/src/ops_bridge.cpp
)

set(PUBLIC_HEADERS
    ${CMAKE_CURRENT_LIST_DIR}/openvino/op/erf.hpp
    ${CMAKE_CURRENT_LIST_DIR}/openvino/op/ops.hpp
)

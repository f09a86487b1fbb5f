set(REFERENCE_HEADERS
    ${CMAKE_CURRENT_LIST_DIR}/include/openvino/reference/erf.hpp
)

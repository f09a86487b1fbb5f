target_sources(shape_inference PRIVATE
    ${CMAKE_CURRENT_SOURCE_DIR}/include/utils.hpp
)

set(SOURCES
    ${CMAKE_CURRENT_LIST_DIR}/transformations/common_optimizations/gelu_fusion.cpp
    ${CMAKE_CURRENT_LIST_DIR}/transformations/common_optimizations/moc_transformations.cpp
)

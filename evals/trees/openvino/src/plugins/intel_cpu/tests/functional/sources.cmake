set(CPU_TESTS
    ${CMAKE_CURRENT_LIST_DIR}/shared_tests_instances/single_layer_tests/activation.cpp
)

set(GPU_UNIT_TESTS
    ${CMAKE_CURRENT_LIST_DIR}/test_cases/activation_simple_gpu_test.cpp
)

def get_test_models():
    return {
        # ==OP== Abs
        # ==MIN== 1
        "test_abs_cpu": {
            STATIC_SHAPE: {},
        },
        # ==OP== Hardmax
        # ==MIN== 1
        "test_hardmax_example_cpu": {
            STATIC_SHAPE: {},
        },
        # ==OP== ReduceL1
        # ==MIN== 13
        "test_reduce_l1_keep_dims_example_cpu": {
            STATIC_SHAPE: {},
        },
        # ==OP== Tanh
        # ==MIN== 1
        "test_tanh_cpu": {
            STATIC_SHAPE: {},
        },
    }

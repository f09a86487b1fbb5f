tests_expected_to_fail = [
    (
        xfail_missing_translator,
        "OnnxBackendNodeModelTest.test_col2im_cpu",
        "OnnxBackendNodeModelTest.test_col2im_pads_cpu",
        "OnnxBackendNodeModelTest.test_det_2d_cpu",
    ),
]

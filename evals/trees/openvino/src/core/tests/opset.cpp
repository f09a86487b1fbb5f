INSTANTIATE_TEST_SUITE_P(opset,
                         OpsetTests,
                         testing::Values(OpsetTestParams{ov::get_opset1, 1},
                                         OpsetTestParams{ov::get_opset16, 8},
                                         OpsetTestParams{ov::get_opset17, 3}));

static std::string s_device = backend_name_to_device("${BACKEND_NAME}");

OPENVINO_TEST(${BACKEND_NAME}, onnx_model_erf) {
    auto test_case = ov::test::TestCase(convert_model("erf.onnx"), s_device);
    test_case.add_input<float>({0.0f});
    test_case.add_expected_output<float>({0.0f});
    test_case.run();
}

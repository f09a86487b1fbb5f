TEST(activation_gpu, erf) {
    compare(activation_func::erf, {0.0f}, {0.0f});
}

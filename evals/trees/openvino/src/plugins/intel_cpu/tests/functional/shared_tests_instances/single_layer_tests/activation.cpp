INSTANTIATE_TEST_SUITE_P(smoke_Activation, ActivationLayerTest, testing::Values(ActivationTypes::Erf));

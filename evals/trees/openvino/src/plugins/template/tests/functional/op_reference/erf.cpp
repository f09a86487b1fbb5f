TEST_F(ReferenceErfLayerTest, smoke_zero) {
    compare<op::v0::Erf>({0.0f}, {0.0f});
}

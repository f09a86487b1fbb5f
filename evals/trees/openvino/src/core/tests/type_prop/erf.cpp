TEST(type_prop, erf_keeps_its_shape) {
    const auto x = std::make_shared<op::v0::Parameter>(element::f32, Shape{3});
    EXPECT_EQ(op::v0::Erf(x).get_shape(), Shape{3});
}

using Types = ::testing::Types<UnaryOperatorType<ov::op::v0::Erf, ov::element::f32>>;
INSTANTIATE_TYPED_TEST_SUITE_P(visitor_without_attribute, UnaryOperatorVisitor, Types, UnaryOperatorTypeName);

std::shared_ptr<ov::Model> generateUnaryEltwise(const std::shared_ptr<ov::op::Op>& node) {
    const auto param = std::make_shared<ov::op::v0::Parameter>(ov::element::f32, ov::Shape{2});
    std::shared_ptr<ov::Node> eltwiseNode;
    if (ov::is_type<ov::op::v0::Erf>(node)) {
        eltwiseNode = std::make_shared<ov::op::v0::Erf>(param);
    } else if (ov::is_type<ov::op::v0::Tanh>(node)) {
        eltwiseNode = std::make_shared<ov::op::v0::Tanh>(param);
    } else {
        return nullptr;
    }
    return std::make_shared<ov::Model>(eltwiseNode->outputs(), ov::ParameterVector{param});
}

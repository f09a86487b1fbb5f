#include "evaluate_node.hpp"

template <>
bool evaluate_node<ov::op::v0::Erf>(std::shared_ptr<ov::Node>, ov::TensorVector& outputs, const ov::TensorVector& inputs) {
    ov::reference::erf(inputs[0].data<const float>(), outputs[0].data<float>(), inputs[0].get_size());
    return true;
}

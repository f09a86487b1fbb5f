#include "openvino/op/erf.hpp"

#include "itt.hpp"

namespace ov::op::v0 {
Erf::Erf(const Output<Node>& x) : UnaryElementwiseArithmetic(x) {
    constructor_validate_and_infer_types();
}

std::shared_ptr<Node> Erf::clone_with_new_inputs(const OutputVector& inputs) const {
    OV_OP_SCOPE(v0_Erf_clone_with_new_inputs);
    return std::make_shared<Erf>(inputs.at(0));
}
}  // namespace ov::op::v0

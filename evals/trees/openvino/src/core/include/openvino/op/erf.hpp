#pragma once

#include "openvino/op/util/unary_elementwise_arithmetic.hpp"

namespace ov::op::v0 {
class OPENVINO_API Erf : public util::UnaryElementwiseArithmetic {
public:
    OPENVINO_OP("Erf", "opset1", util::UnaryElementwiseArithmetic);
    Erf() = default;
    Erf(const Output<Node>& x);
    std::shared_ptr<Node> clone_with_new_inputs(const OutputVector& inputs) const override;
};
}  // namespace ov::op::v0

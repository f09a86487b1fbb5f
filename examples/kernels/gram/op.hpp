#pragma once

#include "support/op.hpp"

namespace opwright {

// The product of a matrix with its transpose.
class ExtComExampleGram : public KernelOp {
public:
    OPENVINO_OP("ExtComExampleGram", "opwright");

    ExtComExampleGram() = default;
    explicit ExtComExampleGram(const ov::OutputVector& inputs);

    void validate_and_infer_types() override;
    bool visit_attributes(ov::AttributeVisitor& visitor) override;
    std::shared_ptr<ov::Node> clone_with_new_inputs(const ov::OutputVector& inputs) const override;

private:
    bool evaluate_reference(ov::TensorVector& outputs, const ov::TensorVector& inputs) const override;
};

}  // namespace opwright

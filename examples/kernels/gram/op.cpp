#include "op.hpp"

#include "support/broadcast.hpp"
#include "support/elementwise.hpp"

namespace opwright {

ExtComExampleGram::ExtComExampleGram(const ov::OutputVector& inputs) : KernelOp(inputs) {
    constructor_validate_and_infer_types();
}

void ExtComExampleGram::validate_and_infer_types() {
    auto shape = get_input_partial_shape(0);
    NODE_VALIDATION_CHECK(this, shape.merge_rank(2), "Gram takes a matrix");
    set_output_type(0, common_real_type(*this, {0}), {shape[0], shape[0]});
}

bool ExtComExampleGram::visit_attributes(ov::AttributeVisitor& visitor) {
    return visit_ranks(visitor);
}

std::shared_ptr<ov::Node> ExtComExampleGram::clone_with_new_inputs(const ov::OutputVector& inputs) const {
    return std::make_shared<ExtComExampleGram>(inputs);
}

bool ExtComExampleGram::evaluate_reference(ov::TensorVector& outputs, const ov::TensorVector& inputs) const {
    const size_t rows = inputs[0].get_shape()[0], width = inputs[0].get_shape()[1];
    outputs[0].set_shape({rows, rows});
    with_type(inputs[0].get_element_type(), [&](auto zero) {
        using T = decltype(zero);
        const auto* x = static_cast<const T*>(inputs[0].data());
        for (size_t at = 0; at < rows * rows; ++at) {
            double sum = 0;
            for (size_t k = 0; k < width; ++k) {
                sum += static_cast<double>(x[at / rows * width + k]) * static_cast<double>(x[at % rows * width + k]);
            }
            static_cast<T*>(outputs[0].data())[at] = static_cast<T>(sum);
        }
    });
    return true;
}

OPWRIGHT_REGISTER_OP(ExtComExampleGram);

}  // namespace opwright

// aten::cumprod is ONNX's CumProd, whose translator and kernels are in ops/cumprod.
#include "support/pytorch.hpp"

namespace opwright {
namespace {

ov::OutputVector translate(const NodeContext& context) {
    using namespace ov::op;
    ov::Output<ov::Node> x = context.get_input(0);
    const auto type = x.get_element_type();
    if (type.is_static() && !type.is_real() && !context.has_attribute("dtype")) {
        x = std::make_shared<v0::Convert>(x, ov::element::i64);
    }
    if (x.get_partial_shape().rank() == ov::Rank(0)) {
        return {x};
    }
    const auto axis = v0::Constant::create(ov::element::i64, {}, {context.get_attribute<int64_t>("dim")});
    return translate_as("CumProd", context, {x, axis});
}

OPWRIGHT_REGISTER_PYTORCH_TRANSLATOR(
    "cumprod", "Tensor self, int dim, *, ScalarType? dtype", as_given, translate, "default");

}  // namespace
}  // namespace opwright

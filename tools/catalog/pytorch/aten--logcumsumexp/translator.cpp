// aten::logcumsumexp is ONNX's LogCumSumExp, whose translator and kernels are in ops/logcumsumexp.
#include "support/pytorch.hpp"

namespace opwright {
namespace {

ov::OutputVector translate(const NodeContext& context) {
    const auto x = context.get_input(0);
    if (x.get_partial_shape().rank() == ov::Rank(0)) {
        return {x};
    }
    return translate_as("LogCumSumExp", context, {x}, {{"axis", context.get_attribute<int64_t>("dim")}});
}

OPWRIGHT_REGISTER_PYTORCH_TRANSLATOR("logcumsumexp", "Tensor self, int dim", as_given, translate, "default");

}  // namespace
}  // namespace opwright

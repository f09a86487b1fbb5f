#include "op.hpp"
#include "support/lines.hpp"

namespace opwright {
namespace {

bool evaluate(const ExtCumProd& op, ov::TensorVector& outputs, const ov::TensorVector& inputs) {
    if (inputs[0].get_element_type() != ov::element::f32 || inputs[1].get_size() != 1) {
        return false;
    }
    const int64_t axis = inputs[1].get_element_type() == ov::element::i32
                             ? *static_cast<const int32_t*>(inputs[1].data())
                             : *static_cast<const int64_t*>(inputs[1].data());
    const ov::TensorVector x{inputs[0]};
    LineKernel kernel(x, axis);
    const auto products = kernel.scan(Fold::product, kernel.input(0), op.get_exclusive(), op.get_reverse());
    kernel.run(outputs, {{products, Extent::element}});
    return true;
}
OPWRIGHT_REGISTER_CPU_KERNEL(ExtCumProd, evaluate);

}  // namespace
}  // namespace opwright

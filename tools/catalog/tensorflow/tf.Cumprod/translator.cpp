// Cumprod is ONNX's CumProd, which lacks the integers of 8 and 16 bits.
#include "openvino/op/bitwise_and.hpp"
#include "openvino/op/bitwise_xor.hpp"
#include "support/shapes.hpp"
#include "support/shared.hpp"
#include "support/tensorflow.hpp"

namespace opwright {
namespace {

using namespace ov::op;
using namespace shapes;

ov::OutputVector translate(const NodeContext& context) {
    const auto x = context.get_input(0), axis = context.get_input(1);
    const Attributes attributes{{"exclusive", int64_t{context.get_attribute<bool>("exclusive", false)}},
                                {"reverse", int64_t{context.get_attribute<bool>("reverse", false)}}};
    const auto type = x.get_element_type();
    if (!type.is_integral_number() || type.bitwidth() > 16) {
        return translate_as("CumProd", context, {x, axis}, attributes);
    }

    // TensorFlow's product wraps around, where Convert would saturate.
    const auto bits = [](int32_t value) { return v0::Constant::create(ov::element::i32, {}, {value}); };
    const auto sign = bits(type.is_signed() << (type.bitwidth() - 1));
    const auto wide = translate_as("CumProd", context, {make<v0::Convert>(x, ov::element::i32), axis}, attributes)[0];
    const auto low = make<v13::BitwiseAnd>(wide, bits((1 << type.bitwidth()) - 1));
    return {make<v0::Convert>(make<v13::BitwiseXor>(low, sign) - sign, type)};
}

OPWRIGHT_REGISTER_TENSORFLOW_TRANSLATOR("tf.Cumprod", translate, "out");

}  // namespace
}  // namespace opwright

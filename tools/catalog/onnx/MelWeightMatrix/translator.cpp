#include <map>

#include "openvino/op/add.hpp"
#include "openvino/op/convert.hpp"
#include "openvino/op/divide.hpp"
#include "openvino/op/equal.hpp"
#include "openvino/op/floor.hpp"
#include "openvino/op/less.hpp"
#include "openvino/op/maximum.hpp"
#include "openvino/op/multiply.hpp"
#include "openvino/op/power.hpp"
#include "openvino/op/range.hpp"
#include "openvino/op/reshape.hpp"
#include "openvino/op/select.hpp"
#include "openvino/op/slice.hpp"
#include "openvino/op/subtract.hpp"
#include "openvino/op/unsqueeze.hpp"
#include "support/graphs.hpp"

namespace opwright {
namespace {

using namespace ov::op;

Value number(float value) {
    return v0::Constant::create(ov::element::f32, {}, {value});
}

Value list_of(const std::vector<int64_t>& values) {
    return v0::Constant::create(ov::element::i64, {values.size()}, values);
}

Value scalar_input(const NodeContext& context, int index) {
    const auto value = make<v0::Convert>(context.get_input(index), ov::element::f32);
    return value.get_partial_shape().rank() == ov::Rank(0) ? value : make<v1::Reshape>(value, list_of({}), false);
}

Value count_to(const Value& end) {
    return make<v4::Range>(number(0), end, number(1), ov::element::f32);
}

Value part(const Value& values, int64_t start, int64_t stop) {
    return make<v8::Slice>(values, list_of({start}), list_of({stop}), list_of({1}));
}

ov::element::Type output_type(const NodeContext& context) {
    using namespace ov::element;
    static const std::map<int64_t, Type> types{{1, f32},
                                               {2, u8},
                                               {3, i8},
                                               {4, u16},
                                               {5, i16},
                                               {6, i32},
                                               {7, i64},
                                               {10, f16},
                                               {11, f64},
                                               {12, u32},
                                               {13, u64},
                                               {16, bf16}};
    const auto code = context.get_attribute<int64_t>("output_datatype", 1);
    FRONT_END_OP_CONVERSION_CHECK(types.count(code), "MelWeightMatrix is not enabled for output_datatype ", code);
    return types.at(code);
}

// The spectrogram bins of the triangles' corners: num_mel_bins + 2 even steps on the mel scale, which are even
// factors of 700 + hertz. As in ONNX's reference, the last one stops a step short of the upper edge.
Value corner_bins(const NodeContext& context) {
    const auto count = make<v1::Add>(scalar_input(context, 0), number(2));
    const auto rate = scalar_input(context, 2), lower = scalar_input(context, 3);
    const auto base = make<v1::Add>(lower, number(700));
    const auto ratio = make<v1::Divide>(make<v1::Add>(scalar_input(context, 4), number(700)), base);
    const auto growth = make<v1::Subtract>(make<v1::Power>(ratio, make<v1::Divide>(count_to(count), count)), number(1));
    const auto hertz = make<v1::Add>(make<v1::Multiply>(growth, base), lower);
    const auto scaled = make<v1::Multiply>(hertz, make<v1::Add>(scalar_input(context, 1), number(1)));
    return make<v0::Floor>(make<v1::Divide>(scaled, rate));
}

ov::OutputVector translate(const NodeContext& context) {
    const auto type = output_type(context);
    const auto zero = number(0), one = number(1);
    const auto corners = corner_bins(context);
    const auto left = part(corners, 0, -2), centre = part(corners, 1, -1), right = part(corners, 2, INT32_MAX);
    const auto rows = make<v1::Add>(make<v0::Floor>(make<v1::Multiply>(scalar_input(context, 1), number(0.5f))), one);
    const auto bin = make<v0::Unsqueeze>(count_to(rows), list_of({1}));
    Value slopes = zero;  // an integer type keeps only the peaks
    if (type.is_real()) {
        const auto slope = [&](const Value& distance, const Value& width) {
            return make<v1::Divide>(make<v1::Maximum>(distance, zero), make<v1::Maximum>(width, one));
        };
        slopes = make<v1::Select>(make<v1::Less>(bin, centre),
                                  slope(make<v1::Subtract>(bin, left), make<v1::Subtract>(centre, left)),
                                  slope(make<v1::Subtract>(right, bin), make<v1::Subtract>(right, centre)));
    }
    return {make<v0::Convert>(make<v1::Select>(make<v1::Equal>(bin, centre), one, slopes), type)};
}

OPWRIGHT_REGISTER_TRANSLATOR("MelWeightMatrix", "", translate);

}  // namespace
}  // namespace opwright

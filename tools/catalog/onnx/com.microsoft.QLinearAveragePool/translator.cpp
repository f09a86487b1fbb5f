#include <numeric>
#include <string>
#include <vector>

#include "openvino/op/add.hpp"
#include "openvino/op/avg_pool.hpp"
#include "openvino/op/broadcast.hpp"
#include "openvino/op/clamp.hpp"
#include "openvino/op/concat.hpp"
#include "openvino/op/convert.hpp"
#include "openvino/op/divide.hpp"
#include "openvino/op/gather.hpp"
#include "openvino/op/maximum.hpp"
#include "openvino/op/minimum.hpp"
#include "openvino/op/multiply.hpp"
#include "openvino/op/pad.hpp"
#include "openvino/op/round.hpp"
#include "openvino/op/shape_of.hpp"
#include "openvino/op/subtract.hpp"
#include "openvino/op/transpose.hpp"
#include "support/graphs.hpp"

namespace opwright {
namespace {
using namespace ov::op;
using Ints = std::vector<int64_t>;

Value list_of(const Ints& values) {
    return v0::Constant::create(ov::element::i64, {values.size()}, values);
}
Value index_of(int64_t value) {
    return v0::Constant::create(ov::element::i64, {}, {value});
}
Value number(float value) {
    return v0::Constant::create(ov::element::f32, {}, {value});
}
Value to_float(const Value& x) {
    return make<v0::Convert>(x, ov::element::f32);
}
Value add(const Value& a, const Value& b) {
    return make<v1::Add>(a, b);
}
Value sub(const Value& a, const Value& b) {
    return make<v1::Subtract>(a, b);
}
Value quotient(const Value& a, const Value& b) {
    return make<v1::Divide>(a, b, false);
}
Value ceil_quotient(const Value& a, const Value& b) {
    return quotient(add(a, sub(b, index_of(1))), b);
}
Value after_batch_and_channels(int64_t fill, const Value& spatial) {
    return make<v0::Concat>(ov::OutputVector{list_of({fill, fill}), spatial}, 0);
}

struct Padding {
    Value head, tail;
};

// Padding of the spatial axes such that every window of the output, also one that ceil_mode adds, lies inside.
Padding padding(const NodeContext& context, const Value& size, const Ints& kernel_shape, const Ints& strides) {
    const auto n = kernel_shape.size();
    const auto kernel = list_of(kernel_shape), stride = list_of(strides), one = index_of(1);
    const auto mode = context.get_attribute<std::string>("auto_pad", "NOTSET");
    const auto missing = [&](const Value& last_window) {
        return sub(add(make<v1::Multiply>(last_window, stride), kernel), size);
    };
    const auto not_negative = [](const Value& x) { return make<v1::Maximum>(x, index_of(0)); };
    if (mode == "SAME_UPPER" || mode == "SAME_LOWER") {
        const auto total = missing(sub(ceil_quotient(size, stride), one));
        const auto head = quotient(mode == "SAME_LOWER" ? add(total, one) : total, index_of(2));
        return {head, not_negative(sub(total, head))};
    }
    FRONT_END_OP_CONVERSION_CHECK(mode == "NOTSET" || mode == "VALID" || mode.empty(), "unknown auto_pad ", mode);
    auto pads = context.get_attribute<Ints>("pads", {});
    if (pads.empty() || mode == "VALID") {
        pads.assign(2 * n, 0);
    }
    FRONT_END_OP_CONVERSION_CHECK(pads.size() == 2 * n, "pads needs two entries for each axis of the kernel");
    const auto head = list_of(Ints(pads.begin(), pads.begin() + n));
    const auto tail = list_of(Ints(pads.begin() + n, pads.end()));
    if (context.get_attribute<int64_t>("ceil_mode", 0) == 0) {
        return {head, tail};
    }
    // No window may start past the input's end.
    const auto end = add(size, head);
    const auto last =
        make<v1::Minimum>(ceil_quotient(sub(add(end, tail), kernel), stride), quotient(sub(end, one), stride));
    return {head, not_negative(sub(missing(last), head))};
}

ov::OutputVector translate(const NodeContext& context) {
    const auto input = context.get_input(0);
    const auto type = input.get_element_type();
    FRONT_END_OP_CONVERSION_CHECK(type == ov::element::i8 || type == ov::element::u8,
                                  "QLinearAveragePool takes int8 or uint8");
    const auto kernel = context.get_attribute<Ints>("kernel_shape");
    const auto n = kernel.size();
    auto strides = context.get_attribute<Ints>("strides", {});
    if (strides.empty()) {
        strides.assign(n, 1);
    }
    FRONT_END_OP_CONVERSION_CHECK(n >= 1 && n <= 3 && strides.size() == n,
                                  "needs 1 to 3 spatial axes, and a stride for each");
    const bool channels_last = context.get_attribute<int64_t>("channels_last", 0) != 0;

    Ints spatial_axes(n), to_first{0, static_cast<int64_t>(n) + 1}, to_last{0};
    std::iota(spatial_axes.begin(), spatial_axes.end(), 2);
    for (const auto axis : spatial_axes) {
        to_first.push_back(axis - 1);
        to_last.push_back(axis);
    }
    to_last.push_back(1);

    auto x = to_float(input);
    if (has_input(context, 2)) {
        x = sub(x, to_float(context.get_input(2)));
    }
    if (channels_last) {
        x = make<v1::Transpose>(x, list_of(to_first));
    }

    const auto size = make<v8::Gather>(make<v3::ShapeOf>(x), list_of(spatial_axes), index_of(0));
    const auto pads = padding(context, size, kernel, strides);
    const auto pool = [&](const Value& value) {
        const auto padded = make<v12::Pad>(value,
                                           after_batch_and_channels(0, pads.head),
                                           after_batch_and_channels(0, pads.tail),
                                           number(0),
                                           PadMode::CONSTANT);
        return make<v1::AvgPool>(padded,
                                 ov::Strides(strides.begin(), strides.end()),
                                 ov::Shape(n, 0),
                                 ov::Shape(n, 0),
                                 ov::Shape(kernel.begin(), kernel.end()),
                                 false);
    };
    auto y = pool(x);
    if (context.get_attribute<int64_t>("count_include_pad", 0) == 0) {
        // Divide by the share of each window that is not padding.
        y = make<v1::Divide>(y, pool(make<v3::Broadcast>(number(1), after_batch_and_channels(1, size))));
    }

    y = make<v1::Divide>(make<v1::Multiply>(y, context.get_input(1)), context.get_input(3));
    y = make<v5::Round>(y, v5::Round::RoundMode::HALF_TO_EVEN);
    if (has_input(context, 4)) {
        y = add(y, to_float(context.get_input(4)));
    }
    const double lowest = type == ov::element::i8 ? -128 : 0;
    y = make<v0::Convert>(make<v0::Clamp>(y, lowest, lowest + 255), type);
    return {channels_last ? make<v1::Transpose>(y, list_of(to_last)) : y};
}
OPWRIGHT_REGISTER_TRANSLATOR("QLinearAveragePool", "com.microsoft", translate);
}  // namespace
}  // namespace opwright

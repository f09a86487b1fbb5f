// Resize, one axis at a time: gather the neighbours of each output position and sum them by weight.
// The stock Interpolate has no roi, exclude_outside or half_pixel_symmetric, and another antialiasing filter.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "openvino/frontend/exception.hpp"
#include "openvino/op/abs.hpp"
#include "openvino/op/add.hpp"
#include "openvino/op/broadcast.hpp"
#include "openvino/op/ceiling.hpp"
#include "openvino/op/clamp.hpp"
#include "openvino/op/concat.hpp"
#include "openvino/op/convert.hpp"
#include "openvino/op/convert_like.hpp"
#include "openvino/op/divide.hpp"
#include "openvino/op/equal.hpp"
#include "openvino/op/floor.hpp"
#include "openvino/op/gather.hpp"
#include "openvino/op/less.hpp"
#include "openvino/op/logical_or.hpp"
#include "openvino/op/maximum.hpp"
#include "openvino/op/minimum.hpp"
#include "openvino/op/multiply.hpp"
#include "openvino/op/range.hpp"
#include "openvino/op/reduce_sum.hpp"
#include "openvino/op/reshape.hpp"
#include "openvino/op/round.hpp"
#include "openvino/op/scatter_update.hpp"
#include "openvino/op/select.hpp"
#include "openvino/op/shape_of.hpp"
#include "openvino/op/subtract.hpp"
#include "openvino/op/unsqueeze.hpp"
#include "support/graphs.hpp"

namespace opwright {
namespace {

using namespace ov::op;

Value number(float value) {
    return v0::Constant::create(ov::element::f32, {}, {value});
}
Value index_of(int64_t value) {
    return v0::Constant::create(ov::element::i64, {}, {value});
}
Value list_of(const std::vector<int64_t>& values) {
    return v0::Constant::create(ov::element::i64, {values.size()}, values);
}
Value to_float(const Value& x) {
    return make<v0::Convert>(x, ov::element::f32);
}
Value to_index(const Value& x) {
    return make<v0::Convert>(x, ov::element::i64);
}
Value shape_of(const Value& x) {
    return make<v3::ShapeOf>(x);
}
Value entry(const Value& list, int64_t position) {
    return make<v8::Gather>(list, index_of(position), index_of(0));
}
Value range(const Value& from, const Value& to) {
    return to_float(make<v4::Range>(from, to, index_of(1), ov::element::i64));
}
Value add(const Value& a, const Value& b) {
    return make<v1::Add>(a, b);
}
Value sub(const Value& a, const Value& b) {
    return make<v1::Subtract>(a, b);
}
Value mul(const Value& a, const Value& b) {
    return make<v1::Multiply>(a, b);
}
Value over(const Value& a, const Value& b) {
    return make<v1::Divide>(a, b);
}
Value below(const Value& a, const Value& b) {
    return make<v1::Less>(a, b);
}
Value same(const Value& a, const Value& b) {
    return make<v1::Equal>(a, b);
}
Value pick(const Value& condition, const Value& a, const Value& b) {
    return make<v1::Select>(condition, a, b);
}
Value half(const Value& x) {
    return mul(x, number(0.5f));
}
Value round_half_up(const Value& x) {
    return make<v0::Floor>(add(x, number(0.5f)));
}

// a / b, exact at whole numbers and ties, where Divide may be one step off.
Value quotient(const Value& a, const Value& b) {
    const auto tie = half(round_half_up(mul(over(a, b), number(2))));
    const auto product = mul(tie, b);
    return pick(same(product, a), tie, add(tie, over(sub(a, product), b)));
}

struct Options {
    std::string mode, transform, rounding, policy;
    bool antialias, exclude_outside;
    float cubic_a;
};

// The values are f32 scalars. The scale is the fraction up / down, so that sizes give exact coordinates.
struct Axis {
    int64_t index;
    Value length, resized, up, down, start, end;
};

std::string choice(const NodeContext& context, const std::string& name, const std::vector<std::string>& default_first) {
    const auto value = context.get_attribute<std::string>(name, default_first.front());
    FRONT_END_OP_CONVERSION_CHECK(
        std::count(default_first.begin(), default_first.end(), value), "Resize does not know the ", name, " ", value);
    return value;
}

Options read_options(const NodeContext& context) {
    return {choice(context, "mode", {"nearest", "linear", "cubic"}),
            choice(context,
                   "coordinate_transformation_mode",
                   {"half_pixel",
                    "half_pixel_symmetric",
                    "pytorch_half_pixel",
                    "align_corners",
                    "asymmetric",
                    "tf_half_pixel_for_nn",
                    "tf_crop_and_resize"}),
            choice(context, "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
            choice(context, "keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"}),
            context.get_attribute<int64_t>("antialias", 0) != 0,
            context.get_attribute<int64_t>("exclude_outside", 0) != 0,
            context.get_attribute<float>("cubic_coeff_a", -0.75f)};
}

// The length of a 1-D input: 0 if it is left out or empty, and -1 if it is not known yet.
int64_t input_length(const NodeContext& context, int index) {
    if (!has_input(context, index) || context.get_input(index).get_node()->get_rt_info().count("ONNX_FAILSAFE_NODE")) {
        return 0;
    }
    const auto shape = context.get_input(index).get_partial_shape();
    return shape.is_static() ? static_cast<int64_t>(ov::shape_size(shape.to_shape())) : -1;
}

// Where each output position lies in the input.
Value coordinates(const Axis& axis, const std::string& transform) {
    const auto one = number(1), centre = number(0.5f);
    const auto positions = range(index_of(0), to_index(axis.resized));
    const auto unscaled = [&](const Value& x) { return quotient(mul(x, axis.down), axis.up); };
    // A factor: where it is known, a Select would be folded to its scalar branch, and lose the axis.
    const auto several = to_float(below(one, axis.resized));
    const auto last = sub(axis.length, one);
    const auto steps = make<v1::Maximum>(sub(axis.resized, one), one);
    if (transform == "asymmetric") {
        return unscaled(positions);
    }
    if (transform == "align_corners") {
        return quotient(mul(positions, last), steps);
    }
    if (transform == "tf_crop_and_resize") {  // a blend of the two ends, so that rounding moves neither outside
        const auto step = add(positions, mul(sub(one, several), centre));
        return quotient(mul(add(mul(axis.start, sub(steps, step)), mul(axis.end, step)), last), steps);
    }
    const auto centres = add(positions, centre);
    if (transform == "tf_half_pixel_for_nn") {
        return pick(same(axis.up, axis.down), positions, unscaled(centres));
    }
    if (transform == "half_pixel_symmetric") {
        return add(unscaled(sub(centres, half(axis.resized))), half(last));
    }
    const auto result = sub(unscaled(centres), centre);
    return transform == "pytorch_half_pixel" ? mul(result, several) : result;
}

Value outside(const Value& position, const Axis& axis) {
    return make<v1::LogicalOr>(below(position, number(0)), below(sub(axis.length, number(1)), position));
}

Value clamped(const Value& position, const Axis& axis) {
    return make<v1::Maximum>(make<v1::Minimum>(position, sub(axis.length, number(1))), number(0));
}

// `values` with a dimension of 1 for each axis of x after this one.
Value aligned(const Value& values, const Axis& axis, const Value& x) {
    const auto after =
        axis.index < 0 ? list_of({-axis.index - 1}) : sub(shape_of(shape_of(x)), list_of({axis.index + 1}));
    const ov::OutputVector parts{shape_of(values), make<v3::Broadcast>(index_of(1), after)};
    return make<v1::Reshape>(values, make<v0::Concat>(parts, 0), false);
}

Value nearest(const Value& position, const Axis& axis, const std::string& rounding) {
    if (rounding == "round_prefer_floor") {
        return make<v0::Ceiling>(sub(position, number(0.5f)));
    }
    if (rounding == "round_prefer_ceil") {
        return round_half_up(position);
    }
    const auto lower = make<v0::Floor>(position), upper = make<v0::Ceiling>(position);
    if (rounding == "opset10") {
        return pick(below(axis.up, axis.down), upper, lower);
    }
    return rounding == "floor" ? lower : upper;
}

// x with one more slice along the axis. Gathering from it keeps large integers, which Select may round.
Value with_slice_of(const Value& fill, const Value& x, const Axis& axis) {
    const auto position = axis.index < 0 ? add(shape_of(shape_of(x)), list_of({axis.index})) : list_of({axis.index});
    const auto shape = make<v3::ScatterUpdate>(shape_of(x), position, list_of({1}), index_of(0));
    return make<v0::Concat>(ov::OutputVector{x, make<v3::Broadcast>(fill, shape)}, axis.index);
}

Value filter(const Value& distance, const Options& options) {
    const auto one = number(1), two = number(2), zero = number(0);
    if (options.mode == "linear") {
        return make<v1::Maximum>(sub(one, distance), zero);
    }
    // Both cubics are factored, which makes them exactly 0 at whole distances.
    const auto inner = sub(mul(sub(mul(number(options.cubic_a + 2), distance), one), distance), one);
    const auto rest = sub(distance, two);
    const auto outer = mul(mul(rest, rest), number(options.cubic_a));
    return mul(sub(distance, one), pick(below(distance, one), inner, pick(below(distance, two), outer, zero)));
}

Value interpolated(const Value& x, const Value& position, const Axis& axis, const Options& options) {
    const auto zero = number(0), one = number(1);
    Value reach = number(options.mode == "linear" ? 1.0f : 2.0f), squeeze = one;
    if (options.antialias) {
        squeeze = pick(below(zero, axis.resized), make<v1::Minimum>(over(axis.up, axis.down), one), one);
        reach = make<v0::Ceiling>(over(reach, squeeze));
    }
    const auto column = make<v0::Unsqueeze>(position, list_of({1}));
    const auto taps = add(make<v0::Floor>(column), range(to_index(sub(one, reach)), to_index(add(reach, one))));
    auto weights = filter(mul(make<v0::Abs>(sub(taps, column)), squeeze), options);  // [resized, 2 * reach]
    if (options.exclude_outside) {
        weights = pick(outside(taps, axis), zero, weights);
    }
    if (options.exclude_outside || options.antialias) {
        weights = over(weights, make<v1::ReduceSum>(weights, list_of({1}), true));
    }
    weights = aligned(weights, axis, x);
    const auto neighbours = make<v8::Gather>(x, to_index(clamped(taps, axis)), index_of(axis.index));
    const auto terms = pick(same(weights, zero), zero, mul(neighbours, weights));  // 0 times infinity must not spread
    return make<v1::ReduceSum>(terms, list_of({axis.index < 0 ? axis.index : axis.index + 1}), false);
}

// From f32 to the type of x. Integers are rounded and saturated.
Value narrowed(Value result, const Value& x) {
    const auto type = x.get_element_type();
    if (type.is_static() && type.is_integral_number()) {
        const auto limit = std::ldexp(1.0f, static_cast<int>(type.bitwidth()) - (type.is_signed() ? 1 : 0));
        result = make<v0::Clamp>(make<v5::Round>(result, v5::Round::RoundMode::HALF_TO_EVEN),
                                 type.is_signed() ? -limit : 0.0f,
                                 std::floor(std::nextafter(limit, 0.0f)));
    }
    return make<v1::ConvertLike>(result, x);
}

// The axes to resize, without those that are known to stay as they are.
std::vector<Axis> read_axes(const NodeContext& context, const Options& options, int scales_port) {
    const auto x = context.get_input(0);
    const auto rank = x.get_partial_shape().rank();
    const bool crop = options.transform == "tf_crop_and_resize";
    const auto scale_count = input_length(context, scales_port), size_count = input_length(context, 3);
    FRONT_END_OP_CONVERSION_CHECK(scale_count != 0 || size_count != 0, "Resize needs scales or sizes");
    const bool by_sizes = size_count > 0 || (size_count < 0 && scale_count <= 0);
    const auto target = context.get_input(by_sizes ? 3 : scales_port);
    const auto given = by_sizes ? size_count : scale_count;

    auto indices = context.get_attribute<std::vector<int64_t>>("axes", {});
    if (indices.empty()) {
        FRONT_END_OP_CONVERSION_CHECK(rank.is_static() || given > 0, "Resize needs axes or an input of known rank");
        indices.resize(rank.is_static() ? rank.get_length() : given);
        std::iota(indices.begin(), indices.end(), 0);
    }
    const auto count = static_cast<int64_t>(indices.size());
    FRONT_END_OP_CONVERSION_CHECK(given < 0 || given == count, "Resize needs one scale or size for each axis");

    const auto constant = ov::as_type_ptr<v0::Constant>(target.get_node_shared_ptr());
    const auto known = constant ? constant->cast_vector<double>() : std::vector<double>{};
    const auto shape = shape_of(x);
    std::vector<Axis> axes;
    for (int64_t i = 0; i < count; ++i) {
        auto index = indices[i];
        if (rank.is_static()) {
            FRONT_END_OP_CONVERSION_CHECK(
                -rank.get_length() <= index && index < rank.get_length(), "Resize has no axis ", index);
            index += index < 0 ? rank.get_length() : 0;
        }
        if (constant && !crop) {
            const bool same_size = rank.is_static() && options.policy == "stretch" &&
                                   x.get_partial_shape()[index] == ov::Dimension(static_cast<int64_t>(known[i]));
            if (by_sizes ? same_size : known[i] == 1) {
                continue;
            }
        }
        const auto length = to_float(entry(shape, index)), value = to_float(entry(target, i));
        Axis axis{index, length, value, value, length, number(0), number(1)};
        if (!by_sizes) {
            axis.resized = make<v0::Floor>(mul(length, value));
            axis.down = number(1);
        }
        if (crop && input_length(context, 1) != 0) {
            const auto roi = to_float(context.get_input(1));
            axis.start = entry(roi, i);
            axis.end = entry(roi, count + i);
        }
        axes.push_back(axis);
    }

    if (by_sizes && options.policy != "stretch" && !axes.empty()) {
        Value up = axes[0].up, down = axes[0].down;
        for (size_t i = 1; i < axes.size(); ++i) {
            const auto own = mul(axes[i].up, down), best = mul(up, axes[i].down);
            const auto better = options.policy == "not_larger" ? below(own, best) : below(best, own);
            up = pick(better, axes[i].up, up);
            down = pick(better, axes[i].down, down);
        }
        for (auto& axis : axes) {
            axis.up = up;
            axis.down = down;
            axis.resized = round_half_up(quotient(mul(axis.length, up), down));
        }
    }
    return axes;
}

ov::OutputVector translate(const NodeContext& context) {
    const auto x = context.get_input(0);
    auto options = read_options(context);
    const bool opset10 = context.get_input_size() == 2;  // its inputs are X and scales
    if (opset10) {
        options.transform = "asymmetric";
        options.rounding = "opset10";
    }
    const bool crop = options.transform == "tf_crop_and_resize", smooth = options.mode != "nearest";
    FRONT_END_OP_CONVERSION_CHECK(x.get_element_type() != ov::element::string || !(crop || smooth),
                                  "Resize cannot interpolate or extrapolate strings");
    const auto fill = context.get_attribute<float>("extrapolation_value", 0.0f);
    const auto axes = read_axes(context, options, opset10 ? 1 : 2);
    if (axes.empty()) {
        return {make<v1::Reshape>(x, shape_of(x), false)};
    }

    Value result = smooth ? to_float(x) : x;
    ov::OutputVector masks;
    for (const auto& axis : axes) {
        const auto position = coordinates(axis, options.transform);
        if (smooth) {
            result = interpolated(result, position, axis, options);
            if (crop) {
                masks.push_back(aligned(outside(position, axis), axis, x));
            }
            continue;
        }
        auto source = clamped(nearest(position, axis, options.rounding), axis);
        if (crop) {
            result = with_slice_of(constant_like(fill, x), result, axis);
            source = pick(outside(position, axis), axis.length, source);
        }
        result = make<v8::Gather>(result, to_index(source), index_of(axis.index));
    }
    for (const auto& mask : masks) {
        result = pick(mask, number(fill), result);
    }
    return {smooth ? narrowed(result, x) : result};
}

OPWRIGHT_REGISTER_TRANSLATOR("Resize", "", translate);

}  // namespace
}  // namespace opwright

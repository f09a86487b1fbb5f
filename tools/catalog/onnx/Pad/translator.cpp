#include <algorithm>
#include <numeric>

#include "openvino/op/add.hpp"
#include "openvino/op/broadcast.hpp"
#include "openvino/op/convert.hpp"
#include "openvino/op/floor_mod.hpp"
#include "openvino/op/gather.hpp"
#include "openvino/op/maximum.hpp"
#include "openvino/op/minimum.hpp"
#include "openvino/op/pad.hpp"
#include "openvino/op/range.hpp"
#include "openvino/op/reshape.hpp"
#include "openvino/op/scatter_update.hpp"
#include "openvino/op/shape_of.hpp"
#include "openvino/op/slice.hpp"
#include "openvino/op/squeeze.hpp"
#include "openvino/op/subtract.hpp"
#include "support/graphs.hpp"

namespace opwright {
namespace {
using namespace ov::op;
using Ints = std::vector<int64_t>;

Value scalar(int64_t value) {
    return v0::Constant::create(ov::element::i64, {}, {value});
}
Value list(const Ints& values) {
    return v0::Constant::create(ov::element::i64, {values.size()}, values);
}
Value add(const Value& a, const Value& b) {
    return make<v1::Add>(a, b);
}
Value sub(const Value& a, const Value& b) {
    return make<v1::Subtract>(a, b);
}
Value at_least(const Value& x, int64_t limit) {
    return make<v1::Maximum>(x, scalar(limit));
}
Value pick(const Value& values, const Value& index) {
    return make<v8::Gather>(values, index, scalar(0));
}
Value range(const Value& start, const Value& stop) {
    return make<v4::Range>(start, stop, scalar(1), ov::element::i64);
}
Value shape_of(const Value& x) {
    return make<v3::ShapeOf>(x);
}
Value length_of(const Value& values) {
    return pick(shape_of(values), scalar(0));
}
Value added(const Value& pads) {
    return at_least(pads, 0);
}
Value removed(const Value& pads) {
    return at_least(sub(scalar(0), pads), 0);
}
std::shared_ptr<v0::Constant> as_constant(const Value& x) {
    return ov::as_type_ptr<v0::Constant>(x.get_node_shared_ptr());
}

// The pads of every axis of the data. `known` holds the same, all begins and then all ends, where they are constants.
struct Pads {
    Value begin, end;
    Ints known;
};

Pads read_pads(const NodeContext& context, const Value& data) {
    const auto pads = has_input(context, 1)
                          ? context.get_input(1)
                          : list(context.get_attribute<Ints>(context.has_attribute("paddings") ? "paddings" : "pads"));
    const auto rank = data.get_partial_shape().rank();
    const bool has_axes = has_input(context, 3);
    if (as_constant(pads) && (!has_axes || (rank.is_static() && as_constant(context.get_input(3))))) {
        const auto given = as_constant(pads)->cast_vector<int64_t>();
        Ints axes(given.size() / 2);
        std::iota(axes.begin(), axes.end(), 0);
        if (has_axes) {
            axes = as_constant(context.get_input(3))->cast_vector<int64_t>();
        }
        const int64_t count = rank.is_static() ? rank.get_length() : static_cast<int64_t>(axes.size());
        FRONT_END_OP_CONVERSION_CHECK(given.size() == 2 * (has_axes ? axes.size() : static_cast<size_t>(count)),
                                      "Pad needs two pads for each axis");
        Ints all(2 * count);
        for (size_t i = 0; i < axes.size(); ++i) {
            FRONT_END_OP_CONVERSION_CHECK(
                axes[i] >= -count && axes[i] < count, "Pad's axis ", axes[i], " is out of range");
            const auto axis = (axes[i] + count) % count;
            all[axis] = given[i];
            all[count + axis] = given[axes.size() + i];
        }
        return {list(Ints(all.begin(), all.begin() + count)), list(Ints(all.begin() + count, all.end())), all};
    }
    const auto halves = make<v1::Reshape>(pads, list({2, -1}), false);
    const auto dimensions = rank.is_static() ? list({rank.get_length()}) : shape_of(shape_of(data));
    const auto half = [&](int64_t which) {
        const auto values = pick(halves, scalar(which));
        if (!has_axes) {
            return make<v1::Reshape>(values, dimensions, false);
        }
        const auto axes = make<v1::FloorMod>(make<v0::Convert>(context.get_input(3), ov::element::i64), dimensions);
        return make<v3::ScatterUpdate>(make<v3::Broadcast>(scalar(0), dimensions), axes, values, scalar(0));
    };
    return {half(0), half(1), {}};
}

Value fill_value(const NodeContext& context, const Value& data) {
    if (has_input(context, 2) && context.get_input(2).get_partial_shape() != ov::PartialShape{0}) {
        return make<v1::Reshape>(context.get_input(2), list({}), false);
    }
    return constant_like(context.get_attribute<float>("value", 0.0f), data);
}

bool may_crop(const Pads& pads) {
    return pads.known.empty() || *std::min_element(pads.known.begin(), pads.known.end()) < 0;
}

// Applies the negative pads. The stock Pad can crash on them.
Value crop(const Value& x, const Pads& pads) {
    if (!may_crop(pads)) {
        return x;
    }
    const auto shape = shape_of(x);
    const auto steps = make<v3::Broadcast>(scalar(1), shape_of(shape));
    return make<v8::Slice>(
        x, removed(pads.begin), at_least(sub(shape, removed(pads.end)), 0), steps, range(scalar(0), length_of(shape)));
}

// The stock Pad mirrors only once, so each pad must be shorter than its axis.
bool reflects_once(const Value& data, const Pads& pads) {
    const auto& shape = data.get_partial_shape();
    if (may_crop(pads) || shape.rank().is_dynamic()) {
        return false;
    }
    for (size_t i = 0; i < pads.known.size(); ++i) {
        if (pads.known[i] > 0 && pads.known[i] >= shape[i % shape.size()].get_min_length()) {
            return false;
        }
    }
    return true;
}

// Wraps or reflects any number of times, by a Gather along each axis. What is cropped is not repeated.
Value repeat(const Value& data, const Pads& pads, bool wrap) {
    const auto rank = data.get_partial_shape().rank();
    FRONT_END_OP_CONVERSION_CHECK(rank.is_static() || !pads.known.empty(),
                                  "Pad needs a known rank or constant pads to wrap or reflect");
    const int64_t count = rank.is_static() ? rank.get_length() : static_cast<int64_t>(pads.known.size() / 2);
    const auto first = removed(pads.begin);
    const auto lengths = sub(sub(shape_of(data), first), removed(pads.end));
    const auto starts = sub(scalar(0), added(pads.begin)), stops = add(lengths, added(pads.end));
    const auto periods = at_least(wrap ? lengths : sub(add(lengths, lengths), scalar(2)), 1);
    Value result = data;
    for (int64_t axis = 0; axis < count; ++axis) {
        if (!pads.known.empty() && pads.known[axis] == 0 && pads.known[count + axis] == 0) {
            continue;
        }
        const auto at = scalar(axis);
        const auto period = pick(periods, at);
        const auto phase = make<v1::FloorMod>(range(pick(starts, at), pick(stops, at)), period);
        const auto index = wrap ? phase : make<v1::Minimum>(phase, sub(period, phase));
        result = make<v8::Gather>(result, add(index, pick(first, at)), at);
    }
    return result;
}

ov::OutputVector translate(const NodeContext& context) {
    const auto data = context.get_input(0);
    const auto mode = context.get_attribute<std::string>("mode", "constant");
    FRONT_END_OP_CONVERSION_CHECK(
        mode == "constant" || mode == "edge" || mode == "reflect" || mode == "wrap", "unknown mode ", mode);
    FRONT_END_OP_CONVERSION_CHECK(data.get_element_type() != ov::element::string, "Pad is not enabled for strings");
    if (data.get_partial_shape().rank() == ov::Rank(0)) {
        return {data};
    }
    const auto pads = read_pads(context, data);
    const auto begin = may_crop(pads) ? added(pads.begin) : pads.begin,
               end = may_crop(pads) ? added(pads.end) : pads.end;
    if (mode == "constant") {
        // Cropping comes last, since it may reach into the other side's padding.
        return {crop(make<v12::Pad>(data, begin, end, fill_value(context, data), PadMode::CONSTANT), pads)};
    }
    if (mode == "edge") {
        return {make<v12::Pad>(crop(data, pads), begin, end, PadMode::EDGE)};
    }
    if (mode == "reflect" && reflects_once(data, pads)) {
        return {make<v12::Pad>(data, begin, end, PadMode::REFLECT)};
    }
    return {repeat(data, pads, mode == "wrap")};
}
OPWRIGHT_REGISTER_TRANSLATOR("Pad", "", translate);
}  // namespace
}  // namespace opwright

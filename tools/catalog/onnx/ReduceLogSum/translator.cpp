#include <numeric>
#include <vector>

#include "openvino/op/concat.hpp"
#include "openvino/op/convert.hpp"
#include "openvino/op/convert_like.hpp"
#include "openvino/op/equal.hpp"
#include "openvino/op/floor_mod.hpp"
#include "openvino/op/gather.hpp"
#include "openvino/op/log.hpp"
#include "openvino/op/non_zero.hpp"
#include "openvino/op/not_equal.hpp"
#include "openvino/op/range.hpp"
#include "openvino/op/reduce_logical_and.hpp"
#include "openvino/op/reduce_sum.hpp"
#include "openvino/op/reshape.hpp"
#include "openvino/op/select.hpp"
#include "openvino/op/shape_of.hpp"
#include "openvino/op/squeeze.hpp"
#include "openvino/op/unsqueeze.hpp"
#include "support/graphs.hpp"

namespace opwright {
namespace {

using namespace ov::op;
using Ints = std::vector<int64_t>;

Value index_of(int64_t value) {
    return v0::Constant::create(ov::element::i64, {}, {value});
}
Value list_of(const Ints& values) {
    return v0::Constant::create(ov::element::i64, {values.size()}, values);
}
Value length_of(const Value& list) {
    return make<v0::Squeeze>(make<v3::ShapeOf>(list));
}
Value rank_of(const Value& x) {
    return length_of(make<v3::ShapeOf>(x));
}
Value count_to(const Value& end) {
    return make<v4::Range>(index_of(0), end, index_of(1), ov::element::i64);
}

Value all_axes(const Value& x) {
    const auto rank = x.get_partial_shape().rank();
    if (rank.is_dynamic()) {
        return count_to(rank_of(x));
    }
    Ints axes(rank.get_length());
    std::iota(axes.begin(), axes.end(), 0);
    return list_of(axes);
}

// A 1-D list, from the input, or from the attribute of the opsets before 18.
Value given_axes(const NodeContext& context) {
    if (!has_input(context, 1)) {
        return list_of(context.get_attribute<Ints>("axes", {}));
    }
    const auto axes = context.get_input(1);
    if (axes.get_node()->get_rt_info().count("ONNX_FAILSAFE_NODE")) {  // an empty initializer
        return list_of({});
    }
    if (const auto constant = ov::as_type_ptr<v0::Constant>(axes.get_node_shared_ptr())) {
        return list_of(constant->cast_vector<int64_t>());
    }
    const auto wide = make<v0::Convert>(axes, ov::element::i64);
    return axes.get_partial_shape().rank() == ov::Rank(1) ? wide : make<v1::Reshape>(wide, list_of({-1}), false);
}

// Drops `count` run-time axes in a way that leaves the rank known, as the CPU needs.
Value sum_and_drop(const Value& x, const Value& axes, int64_t count) {
    const int64_t rank = x.get_partial_shape().rank().get_length();
    FRONT_END_OP_CONVERSION_CHECK(count <= rank, "there are more axes than dimensions");
    if (count == rank) {
        return make<v1::ReduceSum>(x, all_axes(x), false);
    }
    const auto others =
        make<v1::NotEqual>(make<v0::Unsqueeze>(all_axes(x), list_of({1})), make<v1::FloorMod>(axes, index_of(rank)));
    const auto stays = make<v1::ReduceLogicalAnd>(others, list_of({1}), false);
    // A Gather fixes the length. A Reshape to one dimension does not keep it through conversion.
    Ints places(rank - count);
    std::iota(places.begin(), places.end(), 0);
    const auto found = make<v1::Reshape>(make<v3::NonZero>(stays), list_of({-1}), false);
    const auto kept = make<v8::Gather>(found, list_of(places), index_of(0));
    const auto shape = make<v8::Gather>(make<v3::ShapeOf>(x), kept, index_of(0));
    return make<v1::Reshape>(make<v1::ReduceSum>(x, axes, true), shape, false);
}

Value summed(const NodeContext& context, const Value& x) {
    const bool keep = context.get_attribute<int64_t>("keepdims", 1) != 0;
    const bool noop = context.get_attribute<int64_t>("noop_with_empty_axes", 0) != 0;
    const auto rank = x.get_partial_shape().rank();
    Value axes = given_axes(context);
    const ov::Dimension count = axes.get_partial_shape()[0];
    if (rank == ov::Rank(0)) {
        return x;
    }
    if (count == ov::Dimension(0)) {
        return noop ? x : make<v1::ReduceSum>(x, all_axes(x), keep);
    }
    if (count.is_dynamic() && !noop) {
        const auto empty = make<v1::Equal>(length_of(axes), index_of(0));
        axes = make<v0::Concat>(ov::OutputVector{axes, count_to(make<v1::Select>(empty, rank_of(x), index_of(0)))}, 0);
    }
    if (!keep && count.is_static() && rank.is_static() && !ov::is_type<v0::Constant>(axes.get_node())) {
        return sum_and_drop(x, axes, count.get_length());
    }
    return make<v1::ReduceSum>(x, axes, keep);
}

ov::OutputVector translate(const NodeContext& context) {
    const auto data = context.get_input(0);
    const auto type = data.get_element_type();
    if (type.is_dynamic() || type == ov::element::f32 || type == ov::element::f64) {
        return {make<v0::Log>(summed(context, data))};
    }
    // The 16-bit floats, and the integers of older opsets.
    return {make<v1::ConvertLike>(make<v0::Log>(summed(context, make<v0::Convert>(data, ov::element::f32))), data)};
}

OPWRIGHT_REGISTER_TRANSLATOR("ReduceLogSum", "", translate);

}  // namespace
}  // namespace opwright

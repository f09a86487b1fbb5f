#include "openvino/op/abs.hpp"
#include "openvino/op/add.hpp"
#include "openvino/op/convert.hpp"
#include "openvino/op/convert_like.hpp"
#include "openvino/op/floor.hpp"
#include "openvino/op/floor_mod.hpp"
#include "openvino/op/gather.hpp"
#include "openvino/op/gather_nd.hpp"
#include "openvino/op/grid_sample.hpp"
#include "openvino/op/less_eq.hpp"
#include "openvino/op/logical_and.hpp"
#include "openvino/op/maximum.hpp"
#include "openvino/op/minimum.hpp"
#include "openvino/op/multiply.hpp"
#include "openvino/op/reduce_logical_and.hpp"
#include "openvino/op/reduce_prod.hpp"
#include "openvino/op/reduce_sum.hpp"
#include "openvino/op/round.hpp"
#include "openvino/op/select.hpp"
#include "openvino/op/shape_of.hpp"
#include "openvino/op/squeeze.hpp"
#include "openvino/op/subtract.hpp"
#include "openvino/op/transpose.hpp"
#include "openvino/op/unsqueeze.hpp"
#include "support/graphs.hpp"

namespace opwright {
namespace {
using namespace ov::op;
using Mode = v9::GridSample::InterpolationMode;
using Padding = v9::GridSample::PaddingMode;

Value real(float value) {
    return v0::Constant::create(ov::element::f32, {}, {value});
}
Value list(const std::vector<int64_t>& values) {
    return v0::Constant::create(ov::element::i64, {values.size()}, values);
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

v9::GridSample::Attributes read_attributes(const NodeContext& context) {
    const auto mode = context.get_attribute<std::string>("mode", "linear");
    const auto padding = context.get_attribute<std::string>("padding_mode", "zeros");
    const bool linear = mode == "linear" || mode == "bilinear", cubic = mode == "cubic" || mode == "bicubic";
    FRONT_END_OP_CONVERSION_CHECK(linear || cubic || mode == "nearest", "unknown mode ", mode);
    FRONT_END_OP_CONVERSION_CHECK(
        padding == "zeros" || padding == "border" || padding == "reflection", "unknown padding_mode ", padding);
    v9::GridSample::Attributes attributes;
    attributes.align_corners = context.get_attribute<int64_t>("align_corners", 0) != 0;
    attributes.mode = linear ? Mode::BILINEAR : cubic ? Mode::BICUBIC : Mode::NEAREST;
    attributes.padding_mode = padding == "zeros"    ? Padding::ZEROS
                              : padding == "border" ? Padding::BORDER
                                                    : Padding::REFLECTION;
    return attributes;
}

// The weight of a pixel at this distance. The cubic kernel has a = -0.75.
Value weight_at(const Value& distance, Mode mode) {
    const auto rest = sub(real(1), distance);
    if (mode == Mode::BILINEAR) {
        return rest;
    }
    const auto inner = mul(rest, add(real(1), mul(distance, sub(real(1), mul(distance, real(1.25f))))));
    const auto gap = sub(real(2), distance);
    const auto outer = mul(mul(rest, real(0.75f)), mul(gap, gap));
    return make<v1::Select>(make<v1::LessEqual>(distance, real(1)), inner, outer);
}

// The steps from the pixel below a point to each pixel that it reads, as [taps, rank].
Value tap_offsets(size_t rank, Mode mode) {
    const size_t side = mode == Mode::BICUBIC ? 4 : 2;
    size_t taps = 1;
    for (size_t axis = 0; axis < rank; ++axis) {
        taps *= side;
    }
    std::vector<float> offsets;
    for (size_t tap = 0; tap < taps; ++tap) {
        for (size_t axis = 0, digits = tap; axis < rank; ++axis, digits /= side) {
            offsets.push_back(static_cast<float>(digits % side) - (mode == Mode::BICUBIC ? 1 : 0));
        }
    }
    return v0::Constant::create(ov::element::f32, {taps, rank}, offsets);
}

// A whole-numbered position, mirrored into 0 to size - 1.
Value reflect(const Value& position, const Value& size, bool align_corners) {
    const auto period =
        align_corners ? make<v1::Maximum>(mul(sub(size, real(1)), real(2)), real(1)) : mul(size, real(2));
    const auto phase = make<v1::FloorMod>(position, period);
    return make<v1::Minimum>(phase, sub(align_corners ? period : sub(period, real(1)), phase));
}

// Any number of spatial axes. Positions have the shape [N, points..., taps, rank], and the taps are summed away.
// All coordinates go through one chain: a chain for each crashed the CPU plugin on a grid of one point.
Value sample(const Value& input, const Value& grid, int64_t rank, const v9::GridSample::Attributes& attributes) {
    const bool nearest = attributes.mode == Mode::NEAREST;
    const auto tap_axis = list({rank + 1}), last_axis = list({rank + 2});
    // The grid names the innermost axis first, so the input's axes are put in that order, with the channels last.
    std::vector<int64_t> spatial, to_channels_last{0}, to_channels_first{0, rank + 1};
    for (int64_t axis = 0; axis < rank; ++axis) {
        spatial.push_back(rank + 1 - axis);
        to_channels_last.push_back(spatial.back());
        to_channels_first.push_back(axis + 1);
    }
    to_channels_last.push_back(1);

    const auto size =
        make<v0::Convert>(make<v8::Gather>(make<v3::ShapeOf>(input), list(spatial), list({0})), ov::element::f32);
    const auto last = sub(size, real(1));
    const auto shifted = add(make<v0::Unsqueeze>(make<v0::Convert>(grid, ov::element::f32), tap_axis), real(1));
    const auto at = mul(attributes.align_corners ? mul(shifted, last) : sub(mul(shifted, size), real(1)), real(0.5f));
    const auto position = nearest ? make<v5::Round>(at, v5::Round::RoundMode::HALF_TO_EVEN)
                                  : add(make<v0::Floor>(at), tap_offsets(rank, attributes.mode));
    const auto folded =
        attributes.padding_mode == Padding::REFLECTION ? reflect(position, size, attributes.align_corners) : position;
    // The Select also keeps a NaN from becoming an index.
    const auto pixel = make<v1::Select>(make<v1::LessEqual>(real(0), folded), make<v1::Minimum>(folded, last), real(0));

    const auto x = nearest ? input : make<v0::Convert>(input, ov::element::f32);
    auto values = make<v8::GatherND>(
        make<v1::Transpose>(x, list(to_channels_last)), make<v0::Convert>(pixel, ov::element::i32), 1);
    if (attributes.padding_mode == Padding::ZEROS) {
        const auto inside =
            make<v1::LogicalAnd>(make<v1::LessEqual>(real(0), position), make<v1::LessEqual>(position, last));
        values =
            make<v1::Select>(make<v1::ReduceLogicalAnd>(inside, last_axis, true), values, constant_like(0, values));
    }
    if (nearest) {
        values = make<v0::Squeeze>(values, tap_axis);
    } else {
        const auto weight =
            make<v1::ReduceProd>(weight_at(make<v0::Abs>(sub(at, position)), attributes.mode), last_axis, true);
        values = make<v1::ConvertLike>(make<v1::ReduceSum>(mul(values, weight), tap_axis, false), input);
    }
    return make<v1::Transpose>(values, list(to_channels_first));
}

ov::OutputVector translate(const NodeContext& context) {
    const auto x = context.get_input(0), grid = context.get_input(1);
    FRONT_END_OP_CONVERSION_CHECK(x.get_element_type() != ov::element::string, "GridSample is not enabled for strings");
    const auto attributes = read_attributes(context);
    const auto rank =
        x.get_partial_shape().rank().is_static() ? x.get_partial_shape().rank() : grid.get_partial_shape().rank();
    // The stock op takes images only, and checks that once the rank is known.
    if (rank.is_dynamic() || rank.get_length() == 4) {
        return {make<v9::GridSample>(x, grid, attributes)};
    }
    FRONT_END_OP_CONVERSION_CHECK(rank.get_length() >= 3, "GridSample needs at least one spatial axis");
    return {sample(x, grid, rank.get_length() - 2, attributes)};
}
OPWRIGHT_REGISTER_TRANSLATOR("GridSample", "", translate);
}  // namespace
}  // namespace opwright

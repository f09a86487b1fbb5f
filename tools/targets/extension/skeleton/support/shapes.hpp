// Sizes and indices, computed in the graph so that they hold for any shape. All are i64, and a size has shape [1].
#pragma once

#include "openvino/op/add.hpp"
#include "openvino/op/concat.hpp"
#include "openvino/op/constant.hpp"
#include "openvino/op/convert.hpp"
#include "openvino/op/gather.hpp"
#include "openvino/op/maximum.hpp"
#include "openvino/op/minimum.hpp"
#include "openvino/op/multiply.hpp"
#include "openvino/op/range.hpp"
#include "openvino/op/reshape.hpp"
#include "openvino/op/shape_of.hpp"
#include "openvino/op/slice.hpp"
#include "openvino/op/squeeze.hpp"
#include "openvino/op/subtract.hpp"
#include "openvino/op/unsqueeze.hpp"

namespace opwright::shapes {

using Value = ov::Output<ov::Node>;

template <class Op, class... Arguments>
static Value make(const Arguments&... arguments) {
    return std::make_shared<Op>(arguments...);
}

static inline Value whole(int64_t number) {
    return ov::op::v0::Constant::create(ov::element::i64, {1}, {number});
}

static inline Value scalar(int64_t number) {
    return ov::op::v0::Constant::create(ov::element::i64, {}, {number});
}

static inline Value operator+(const Value& a, const Value& b) {
    return make<ov::op::v1::Add>(a, b);
}

static inline Value operator-(const Value& a, const Value& b) {
    return make<ov::op::v1::Subtract>(a, b);
}

static inline Value operator*(const Value& a, const Value& b) {
    return make<ov::op::v1::Multiply>(a, b);
}

static inline Value smaller(const Value& a, const Value& b) {
    return make<ov::op::v1::Minimum>(a, b);
}

static inline Value larger(const Value& a, const Value& b) {
    return make<ov::op::v1::Maximum>(a, b);
}

static inline Value joined(const ov::OutputVector& parts, int64_t axis = 0) {
    return make<ov::op::v0::Concat>(parts, axis);
}

static inline Value reshaped(const Value& x, const Value& shape) {
    return make<ov::op::v1::Reshape>(x, shape, false);
}

// An input that holds sizes or axes, as a scalar or a vector of any integer type.
static inline Value as_sizes(const Value& x) {
    return reshaped(make<ov::op::v0::Convert>(x, ov::element::i64), whole(-1));
}

static inline Value shape_of(const Value& x) {
    return make<ov::op::v3::ShapeOf>(x, ov::element::i64);
}

// A negative position counts from the end.
static inline Value item(const Value& sizes, int64_t position) {
    return make<ov::op::v8::Gather>(sizes, whole(position), scalar(0));
}

// The sizes before position `stop`.
static inline Value before(const Value& sizes, const Value& stop) {
    return make<ov::op::v8::Slice>(sizes, whole(0), stop, whole(1));
}

// 0, 1, ... up to `size`, as a row; `column` turns one upright.
static inline Value count(const Value& size) {
    return make<ov::op::v4::Range>(scalar(0), make<ov::op::v0::Squeeze>(size, whole(0)), scalar(1), ov::element::i64);
}

static inline Value column(const Value& row) {
    return make<ov::op::v0::Unsqueeze>(row, whole(-1));
}

}  // namespace opwright::shapes

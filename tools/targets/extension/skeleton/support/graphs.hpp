// Short ways to build stock graphs.
#pragma once

#include <vector>

#include "openvino/op/concat.hpp"
#include "openvino/op/constant.hpp"
#include "openvino/op/gather.hpp"
#include "support/translator.hpp"

namespace opwright {

using Value = ov::Output<ov::Node>;
using Ints = std::vector<int64_t>;
using Reals = std::vector<double>;

template <class Op, class... Arguments>
Value make(const Arguments&... arguments) {
    return std::make_shared<Op>(arguments...)->output(0);
}

template <class T>
Value table(ov::element::Type type, const std::vector<T>& values) {
    return ov::op::v0::Constant::create(type, {values.size()}, values);
}

inline Value list_of(const Ints& values) {
    return table(ov::element::i64, values);
}

inline Value index_of(int64_t value) {
    return ov::op::v0::Constant::create(ov::element::i32, {}, {value});
}

inline Value real(float value) {
    return ov::op::v0::Constant::create(ov::element::f32, {}, {value});
}

// The rows of `values` at the positions `at`.
inline Value pick(const Value& values, const Value& at) {
    return make<ov::op::v8::Gather>(values, at, index_of(0));
}

inline Value join(const Value& a, const Value& b, int64_t axis = 0) {
    return make<ov::op::v0::Concat>(ov::OutputVector{a, b}, axis);
}

}  // namespace opwright

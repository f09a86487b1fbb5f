#include "openvino/frontend/exception.hpp"
#include "openvino/op/add.hpp"
#include "openvino/op/concat.hpp"
#include "openvino/op/gather.hpp"
#include "openvino/op/less.hpp"
#include "openvino/op/range.hpp"
#include "openvino/op/reduce_max.hpp"
#include "openvino/op/reshape.hpp"
#include "openvino/op/select.hpp"
#include "openvino/op/shape_of.hpp"
#include "openvino/op/string_tensor_pack.hpp"
#include "openvino/op/string_tensor_unpack.hpp"
#include "openvino/op/subtract.hpp"
#include "openvino/op/unsqueeze.hpp"
#include "support/graphs.hpp"

namespace opwright {
namespace {
using namespace ov::op;

Value integer(int32_t value) {
    return v0::Constant::create(ov::element::i32, ov::Shape{}, {value});
}
Value single(int32_t value, ov::element::Type type = ov::element::i32) {
    return v0::Constant::create(type, ov::Shape{1}, {value});
}
Value flat(const Value& x) {
    return make<v1::Reshape>(x, single(-1), false);
}
Value as_column(const Value& x) {
    return make<v0::Unsqueeze>(x, integer(-1));
}

// The entries `indices` of the last axis. A vector counts as a matrix of one row.
Value extract(const Value& x, const Value& indices) {
    const auto picked = make<v8::Gather>(x, indices, integer(-1));
    return x.get_partial_shape().size() == 1 ? make<v0::Unsqueeze>(picked, integer(0)) : picked;
}

// The CPU plugin cannot gather strings, and StringTensorPack needs ascending offsets. So the bytes of each result are
// copied to a slot of its own, as wide as the longest result.
Value extract_strings(const Value& x, const Value& indices) {
    const auto parts = std::make_shared<v15::StringTensorUnpack>(x);
    const auto sources = extract(parts->output(0), indices);
    const auto lengths = make<v1::Subtract>(extract(parts->output(1), indices), sources);
    const auto width =
        make<v1::ReduceMax>(make<v0::Concat>(ov::OutputVector{flat(lengths), single(1)}, 0), integer(0), false);
    const auto offsets = make<v4::Range>(integer(0), width, integer(1), ov::element::i32);
    // The last symbol is the padding.
    const auto padded = make<v0::Concat>(ov::OutputVector{parts->output(2), single(0, ov::element::u8)}, 0);
    const auto inside = make<v1::Less>(offsets, as_column(lengths));
    const auto positions = make<v1::Select>(inside, make<v1::Add>(as_column(sources), offsets), integer(-1));
    const auto symbols = make<v8::Gather>(padded, flat(positions), integer(0));
    const auto total = make<v8::Gather>(make<v3::ShapeOf>(symbols, ov::element::i32), integer(0), integer(0));
    const auto starts = make<v4::Range>(integer(0), total, width, ov::element::i32);
    const auto begins = make<v1::Reshape>(starts, make<v3::ShapeOf>(lengths), false);
    return make<v15::StringTensorPack>(begins, make<v1::Add>(begins, lengths), symbols);
}

ov::OutputVector translate(const NodeContext& context) {
    const auto x = context.get_input(0);
    const auto rank = x.get_partial_shape().rank();
    FRONT_END_OP_CONVERSION_CHECK(rank.is_static() && rank.get_length() > 0,
                                  "ArrayFeatureExtractor: X needs a known rank of 1 or more");
    const auto indices = flat(context.get_input(1));
    return {x.get_element_type() == ov::element::string ? extract_strings(x, indices) : extract(x, indices)};
}
OPWRIGHT_REGISTER_TRANSLATOR("ArrayFeatureExtractor", "ai.onnx.ml", translate);
}  // namespace
}  // namespace opwright

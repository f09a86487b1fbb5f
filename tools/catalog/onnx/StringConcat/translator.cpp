// The result's bytes are a run of pieces, from X and Y in turn. Each byte finds its piece, and from that its source.
#include "openvino/op/add.hpp"
#include "openvino/op/broadcast.hpp"
#include "openvino/op/concat.hpp"
#include "openvino/op/cum_sum.hpp"
#include "openvino/op/gather.hpp"
#include "openvino/op/range.hpp"
#include "openvino/op/reshape.hpp"
#include "openvino/op/search_sorted.hpp"
#include "openvino/op/shape_of.hpp"
#include "openvino/op/slice.hpp"
#include "openvino/op/string_tensor_pack.hpp"
#include "openvino/op/string_tensor_unpack.hpp"
#include "openvino/op/subtract.hpp"
#include "openvino/op/unsqueeze.hpp"
#include "support/graphs.hpp"

namespace opwright {
namespace {

using namespace ov::op;

Value index_of(int32_t value) {
    return v0::Constant::create(ov::element::i32, {}, {value});
}
Value list_of(int32_t value) {
    return v0::Constant::create(ov::element::i32, {1}, {value});
}
Value shape_of(const Value& x) {
    return make<v3::ShapeOf>(x, ov::element::i32);
}
Value flat(const Value& x) {
    return make<v1::Reshape>(x, list_of(-1), false);
}
Value pick(const Value& values, const Value& at) {
    return make<v8::Gather>(values, at, index_of(0));
}
Value join(const Value& a, const Value& b, int64_t axis) {
    return make<v0::Concat>(ov::OutputVector{a, b}, axis);
}

Value slice(const Value& x, int32_t start, int32_t stop, int32_t step) {
    return make<v8::Slice>(x, list_of(start), list_of(stop), list_of(step));
}

struct Strings {
    Value begins, lengths, bytes;
};

Strings unpack(const Value& x) {
    const auto parts = std::make_shared<v15::StringTensorUnpack>(flat(x))->outputs();
    const auto shaped = [&](const Value& values) { return make<v1::Reshape>(values, shape_of(x), false); };
    return {shaped(parts[0]), shaped(make<v1::Subtract>(parts[1], parts[0])), parts[2]};
}

ov::OutputVector translate(const NodeContext& context) {
    check_type(context, context.get_input(0), {ov::element::string});
    check_type(context, context.get_input(1), {ov::element::string});
    const auto x = unpack(context.get_input(0));
    const auto y = unpack(context.get_input(1));
    const auto shape = shape_of(make<v1::Add>(x.lengths, y.lengths));
    const auto in_turn = [&](const Value& a, const Value& b) {
        const auto column = [&](const Value& values) {
            return make<v0::Unsqueeze>(flat(make<v3::Broadcast>(values, join(list_of(1), shape, 0))), list_of(1));
        };
        return flat(join(column(a), column(b), 1));
    };
    const auto sources = in_turn(x.begins, make<v1::Add>(y.begins, pick(shape_of(x.bytes), index_of(0))));
    const auto ends = make<v0::CumSum>(in_turn(x.lengths, y.lengths), index_of(0));
    const auto offsets = join(list_of(0), ends, 0);

    const auto positions = make<v4::Range>(index_of(0), pick(offsets, index_of(-1)), index_of(1), ov::element::i32);
    const auto pieces = make<v15::SearchSorted>(ends, positions, true);
    const auto shifts = make<v1::Subtract>(sources, slice(offsets, 0, -1, 1));
    const auto bytes = pick(join(x.bytes, y.bytes, 0), make<v1::Add>(positions, pick(shifts, pieces)));
    const auto packed = make<v15::StringTensorPack>(slice(offsets, 0, -1, 2), slice(offsets, 2, INT32_MAX, 2), bytes);
    return {make<v1::Reshape>(packed, shape, false)};
}

OPWRIGHT_REGISTER_TRANSLATOR("StringConcat", "", translate);

}  // namespace
}  // namespace opwright

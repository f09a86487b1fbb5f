#include <map>
#include <string>

#include "openvino/op/add.hpp"
#include "openvino/op/broadcast.hpp"
#include "openvino/op/concat.hpp"
#include "openvino/op/convert.hpp"
#include "openvino/op/divide.hpp"
#include "openvino/op/floor.hpp"
#include "openvino/op/multiply.hpp"
#include "openvino/op/scatter_nd_update.hpp"
#include "openvino/op/select.hpp"
#include "openvino/op/shape_of.hpp"
#include "openvino/op/slice.hpp"
#include "openvino/op/squeeze.hpp"
#include "openvino/op/subtract.hpp"
#include "openvino/op/unsqueeze.hpp"
#include "support/graphs.hpp"

namespace opwright {
namespace {

using namespace ov::op;
using Reduction = v15::ScatterNDUpdate::Reduction;

Value list_of(int64_t value) {
    return v0::Constant::create(ov::element::i64, {1}, {value});
}

Value mean(const Value& data, const Value& indices, const Value& updates) {
    const auto type = data.get_element_type();
    FRONT_END_OP_CONVERSION_CHECK(type.is_static() && type != ov::element::boolean && type != ov::element::string,
                                  "the mean reduction needs a known numeric type, not ",
                                  type);
    const ov::element::Type wide = type == ov::element::f64 ? ov::element::f64 : ov::element::f32;
    const auto real = [&](double value) -> Value { return v0::Constant::create(wide, {}, {value}); };
    const auto ones = [&](const Value& like) { return make<v3::Broadcast>(real(1), make<v3::ShapeOf>(like)); };
    const auto sum = [&](const Value& initial, const Value& added) {
        return make<v15::ScatterNDUpdate>(initial, indices, added, Reduction::SUM);
    };
    const auto count = sum(ones(data), ones(updates));
    // The count may fold to a constant, and an f64 Divide by a constant can give zeros on the CPU.
    const auto averaged = [&](const Value& total) {
        return wide == ov::element::f64 ? make<v1::Multiply>(total, make<v1::Divide>(real(1), count))
                                        : make<v1::Divide>(total, count);
    };
    const auto x = make<v0::Convert>(data, wide);
    const auto u = make<v0::Convert>(updates, wide);
    const auto plain = averaged(sum(x, u));

    if (type.is_real()) {
        // Where the sum overflows, take it again at a smaller scale.
        const auto small = sum(make<v1::Multiply>(x, real(0x1p-24)), make<v1::Multiply>(u, real(0x1p-24)));
        const auto rescued = make<v1::Multiply>(averaged(small), real(0x1p24));
        return make<v0::Convert>(make<v1::Select>(where_finite(plain), plain, rescued), type);
    }

    // An estimate, shrunk to stay in the type's range, and corrected by the small remainder of the integer sum.
    const auto whole = [](const Value& value) { return make<v0::Convert>(value, ov::element::i64); };
    const auto estimate = whole(make<v0::Floor>(make<v1::Multiply>(plain, real(1 - 0x1p-22))));
    const auto rest = make<v1::Subtract>(sum(whole(data), whole(updates)), make<v1::Multiply>(estimate, whole(count)));
    // The half keeps a whole quotient from falling one step short.
    const auto correction = averaged(make<v1::Add>(make<v0::Convert>(rest, wide), real(0.5)));
    return make<v0::Convert>(make<v1::Add>(estimate, whole(make<v0::Floor>(correction))), type);
}

Value scatter(const Value& data, const Value& indices, const Value& updates, const std::string& name) {
    static const std::map<std::string, Reduction> reductions{{"none", Reduction::NONE},
                                                             {"add", Reduction::SUM},
                                                             {"mul", Reduction::PROD},
                                                             {"min", Reduction::MIN},
                                                             {"max", Reduction::MAX}};
    if (name == "mean") {
        return mean(data, indices, updates);
    }
    const auto reduction = reductions.find(name);
    FRONT_END_OP_CONVERSION_CHECK(reduction != reductions.end(), "unknown reduction ", name);
    return make<v15::ScatterNDUpdate>(data, indices, updates, reduction->second);
}

ov::OutputVector translate(const NodeContext& context) {
    const auto data = context.get_input(0);
    const auto indices = context.get_input(1);
    const auto updates = context.get_input(2);
    const auto name = context.get_attribute<std::string>("reduction", "none");
    const auto shape = indices.get_partial_shape();
    if (shape.rank().is_static() && shape.size() > 0 && shape[shape.size() - 1] == ov::Dimension(0)) {
        // An empty tuple addresses the whole tensor: that is position 0 of a new first axis.
        const auto leading = make<v8::Slice>(make<v3::ShapeOf>(indices), list_of(0), list_of(-1), list_of(1));
        const auto zeros = make<v3::Broadcast>(list_of(0), make<v0::Concat>(ov::OutputVector{leading, list_of(1)}, 0));
        return {make<v0::Squeeze>(scatter(make<v0::Unsqueeze>(data, list_of(0)), zeros, updates, name), list_of(0))};
    }
    return {scatter(data, indices, updates, name)};
}

OPWRIGHT_REGISTER_TRANSLATOR("ScatterND", "", translate);

}  // namespace
}  // namespace opwright

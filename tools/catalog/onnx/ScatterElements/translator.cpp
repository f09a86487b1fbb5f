#include <map>
#include <string>

#include "openvino/op/add.hpp"
#include "openvino/op/broadcast.hpp"
#include "openvino/op/convert.hpp"
#include "openvino/op/divide.hpp"
#include "openvino/op/floor.hpp"
#include "openvino/op/multiply.hpp"
#include "openvino/op/scatter_elements_update.hpp"
#include "openvino/op/select.hpp"
#include "openvino/op/shape_of.hpp"
#include "openvino/op/subtract.hpp"
#include "support/graphs.hpp"

namespace opwright {
namespace {

using namespace ov::op;
using Reduction = v12::ScatterElementsUpdate::Reduction;

// The stock MEAN is avoided: it sums in the input's type, which overflows, and the spec rounds integers down.
Value mean(const Value& data, const Value& indices, const Value& updates, const Value& axis) {
    const auto type = data.get_element_type();
    FRONT_END_OP_CONVERSION_CHECK(type.is_static() && type != ov::element::boolean && type != ov::element::string,
                                  "the mean reduction needs a known numeric type, not ",
                                  type);
    const ov::element::Type wide = type == ov::element::f64 ? ov::element::f64 : ov::element::f32;
    const auto real = [&](double value) -> Value { return v0::Constant::create(wide, {}, {value}); };
    const auto ones = [&](const Value& like) { return make<v3::Broadcast>(real(1), make<v3::ShapeOf>(like)); };
    const auto sum = [&](const Value& initial, const Value& added) {
        return make<v12::ScatterElementsUpdate>(initial, indices, added, axis, Reduction::SUM, true);
    };
    const auto x = make<v0::Convert>(data, wide);
    const auto u = make<v0::Convert>(updates, wide);
    const auto count = sum(ones(data), ones(updates));
    const auto plain = make<v1::Divide>(sum(x, u), count);

    if (type.is_real()) {
        // Where the sum overflows, take it again at a smaller scale.
        const auto small = sum(make<v1::Multiply>(x, real(0x1p-24)), make<v1::Multiply>(u, real(0x1p-24)));
        const auto rescued = make<v1::Multiply>(make<v1::Divide>(small, count), real(0x1p24));
        return make<v0::Convert>(make<v1::Select>(where_finite(plain), plain, rescued), type);
    }

    // An estimate, shrunk to stay in the type's range, and corrected by the small remainder of the integer sum.
    const auto whole = [](const Value& value) { return make<v0::Convert>(value, ov::element::i64); };
    const auto estimate = whole(make<v0::Floor>(make<v1::Multiply>(plain, real(1 - 0x1p-22))));
    const auto rest = make<v1::Subtract>(sum(whole(data), whole(updates)), make<v1::Multiply>(estimate, whole(count)));
    // The half keeps a whole quotient from falling one step short.
    const auto correction = make<v1::Divide>(make<v1::Add>(make<v0::Convert>(rest, wide), real(0.5)), count);
    return make<v0::Convert>(make<v1::Add>(estimate, whole(make<v0::Floor>(correction))), type);
}

ov::OutputVector translate(const NodeContext& context) {
    static const std::map<std::string, Reduction> reductions{{"none", Reduction::NONE},
                                                             {"add", Reduction::SUM},
                                                             {"mul", Reduction::PROD},
                                                             {"min", Reduction::MIN},
                                                             {"max", Reduction::MAX}};
    const auto data = context.get_input(0);
    const auto indices = context.get_input(1);
    const auto updates = context.get_input(2);
    const Value axis = v0::Constant::create(ov::element::i64, {}, {context.get_attribute<int64_t>("axis", 0)});
    const auto name = context.get_attribute<std::string>("reduction", "none");
    if (name == "mean") {
        return {mean(data, indices, updates, axis)};
    }
    const auto reduction = reductions.find(name);
    FRONT_END_OP_CONVERSION_CHECK(reduction != reductions.end(), "unknown reduction ", name);
    return {make<v12::ScatterElementsUpdate>(data, indices, updates, axis, reduction->second, true)};
}

OPWRIGHT_REGISTER_TRANSLATOR("ScatterElements", "", translate);

}  // namespace
}  // namespace opwright

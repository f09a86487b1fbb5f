#include "support/line_graphs.hpp"

#include <cmath>
#include <sstream>

#include "openvino/op/add.hpp"
#include "openvino/op/broadcast.hpp"
#include "openvino/op/concat.hpp"
#include "openvino/op/convert.hpp"
#include "openvino/op/convert_like.hpp"
#include "openvino/op/divide.hpp"
#include "openvino/op/exp.hpp"
#include "openvino/op/gather.hpp"
#include "openvino/op/less.hpp"
#include "openvino/op/loop.hpp"
#include "openvino/op/maximum.hpp"
#include "openvino/op/multiply.hpp"
#include "openvino/op/negative.hpp"
#include "openvino/op/reduce_max.hpp"
#include "openvino/op/reduce_sum.hpp"
#include "openvino/op/reshape.hpp"
#include "openvino/op/select.hpp"
#include "openvino/op/shape_of.hpp"
#include "openvino/op/slice.hpp"
#include "openvino/op/subtract.hpp"
#include "support/graphs.hpp"

namespace opwright {
namespace {

using namespace ov::op;
constexpr char kTag[] = "opwright_scan";

// log(exp(a) + exp(b)), with no Log: the CPU plugin runs that one element at a time.
Value add_exponentials(const Value& a, const Value& b) {
    const auto ascending = make<v1::Less>(a, b);
    const auto high = make<v1::Select>(ascending, b, a);
    const auto gap = make<v1::Subtract>(make<v1::Select>(ascending, a, b), high);
    // log1p(e) is 2 * atanh(s), where s = e / (2 + e) is at most a third.
    const auto e = make<v0::Exp>(gap);
    const auto s = make<v1::Divide>(e, make<v1::Add>(e, real(2)));
    const auto square = make<v1::Multiply>(s, s);
    auto series = real(2.0f / 15);
    for (float power = 13; power > 0; power -= 2) {
        series = make<v1::Add>(make<v1::Multiply>(series, square), real(2 / power));
    }
    // The gap is NaN for a NaN, or for the same infinity twice. The sum is then the answer.
    const auto result = make<v1::Add>(high, make<v1::Multiply>(series, s));
    return make<v1::Select>(make<v1::Less>(gap, real(1)), result, make<v1::Add>(a, b));
}

}  // namespace

// Each step combines every element with the one at `distance` before it, and the distance doubles.
Value scan_loop(const std::string& fold, const Value& x, const Value& axis, bool exclusive, bool reverse) {
    OPENVINO_ASSERT(fold == "product" || fold == "logsumexp", "There is no scan named ", fold);
    const auto constant = ov::as_type_ptr<v0::Constant>(axis.get_node_shared_ptr());
    OPENVINO_ASSERT(constant, "A scan's axis must be a constant");
    const int64_t along = constant->cast_vector<int64_t>().at(0);
    const auto rank = x.get_partial_shape().rank();
    OPENVINO_ASSERT(rank.is_dynamic() || (along >= -rank.get_length() && along < rank.get_length()),
                    "Axis ",
                    along,
                    " is out of range for rank ",
                    rank);

    const auto state = std::make_shared<v0::Parameter>(ov::element::f32, x.get_partial_shape());
    const auto distance = std::make_shared<v0::Parameter>(ov::element::i64, ov::Shape{1});
    std::ostringstream tag;
    tag << kTag << ' ' << fold << ' ' << along << ' ' << exclusive << ' ' << reverse;
    state->set_friendly_name(tag.str());

    const auto zero = list_of({0}), one = list_of({1}), axes = list_of({along});
    const auto shape = make<v3::ShapeOf>(state);
    const auto none = real(fold == "product" ? 1 : -INFINITY);
    // An exclusive scan starts at distance 0, which only moves every element by one.
    const auto by = exclusive ? make<v1::Maximum>(distance, one) : distance->output(0);
    const auto own = exclusive ? make<v1::Select>(make<v1::Less>(zero, distance), state, none) : state->output(0);
    const auto filling = make<v8::Slice>(make<v3::Broadcast>(none, shape), zero, by, one, axes);
    const auto moved = reverse ? join(make<v8::Slice>(state, by, list_of({INT32_MAX}), one, axes), filling, along)
                               : join(filling, make<v8::Slice>(state, zero, make<v0::Negative>(by), one, axes), along);
    const auto earlier = make<v1::Reshape>(moved, shape, false);
    const auto next = fold == "product" ? make<v1::Multiply>(earlier, own) : add_exponentials(earlier, own);
    const auto doubled = make<v1::Add>(distance, by);
    const auto goes_on = make<v1::Less>(doubled, pick(shape, axes));

    const auto body =
        std::make_shared<ov::Model>(ov::OutputVector{goes_on, next, doubled}, ov::ParameterVector{state, distance});
    const auto loop =
        std::make_shared<v5::Loop>(list_of({-1}), v0::Constant::create(ov::element::boolean, {1}, {true}));
    loop->set_function(body);
    loop->set_special_body_ports({-1, 0});
    loop->set_merged_input(state, make<v0::Convert>(x, ov::element::f32), next);
    loop->set_merged_input(distance, list_of({exclusive ? 0 : 1}), doubled);
    const auto result = loop->get_iter_value(next);
    loop->validate_and_infer_types();
    return make<v1::ConvertLike>(result, x);
}

std::optional<ScanLoop> as_scan_loop(const ov::Node& node) {
    const auto* loop = ov::as_type<const v5::Loop>(&node);
    if (!loop || loop->get_input_size() != 4 || loop->get_output_size() != 1) {
        return std::nullopt;
    }
    std::istringstream tag(loop->get_function()->get_parameters().at(0)->get_friendly_name());
    std::string word;
    ScanLoop found{};
    tag >> word >> found.fold >> found.axis >> found.exclusive >> found.reverse;
    return tag && word == kTag ? std::make_optional(found) : std::nullopt;
}

Value exact_maximum(const Value& x, const Value& axis, bool keep_dims) {
    const auto zero = constant_like(0, x), lowest = constant_like(-INFINITY, x);
    const auto total = [&](const Value& terms) { return make<v1::ReduceSum>(terms, axis, keep_dims); };
    const auto nans = total(make<v1::Select>(where_nan(x), x, zero));
    const auto above = total(make<v1::Select>(where_infinite(x, true, false), zero, constant_like(1, x)));
    const auto maximum = make<v1::Select>(make<v1::Less>(zero, above), make<v1::ReduceMax>(x, axis, keep_dims), lowest);
    return make<v1::Add>(maximum, nans);
}

Value exact_minimum(const Value& x, const Value& axis, bool keep_dims) {
    return make<v0::Negative>(exact_maximum(make<v0::Negative>(x), axis, keep_dims));
}

}  // namespace opwright

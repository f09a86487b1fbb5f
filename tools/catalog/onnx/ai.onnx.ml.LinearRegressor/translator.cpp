#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "openvino/frontend/exception.hpp"
#include "openvino/op/abs.hpp"
#include "openvino/op/add.hpp"
#include "openvino/op/convert.hpp"
#include "openvino/op/less.hpp"
#include "openvino/op/less_eq.hpp"
#include "openvino/op/log.hpp"
#include "openvino/op/matmul.hpp"
#include "openvino/op/multiply.hpp"
#include "openvino/op/negative.hpp"
#include "openvino/op/reshape.hpp"
#include "openvino/op/select.hpp"
#include "openvino/op/sigmoid.hpp"
#include "openvino/op/softmax.hpp"
#include "openvino/op/sqrt.hpp"
#include "openvino/op/subtract.hpp"
#include "support/graphs.hpp"

namespace opwright {
namespace {
using namespace ov::op;

Value number(float value) {
    return v0::Constant::create(ov::element::f32, {}, {value});
}
Value list_of(const std::vector<int64_t>& values) {
    return v0::Constant::create(ov::element::i64, {values.size()}, values);
}

// A softmax over the scores that are not zero. The zeros stay.
Value softmax_zero(const Value& scores) {
    const auto zero = make<v1::LessEqual>(make<v0::Abs>(scores), number(1e-7f));
    const auto masked = make<v1::Select>(zero, number(std::numeric_limits<float>::lowest()), scores);
    return make<v1::Select>(zero, number(0), make<v8::Softmax>(masked, 1));
}

// sqrt(2) erfinv(2p - 1), by Winitzki's approximation, as in ONNX Runtime.
Value probit(const Value& p) {
    const auto x = make<v1::Subtract>(make<v1::Multiply>(p, number(2)), number(1));
    const auto log = make<v0::Log>(make<v1::Multiply>(make<v1::Subtract>(number(1), x), make<v1::Add>(number(1), x)));
    const auto a = make<v1::Add>(make<v1::Multiply>(log, number(0.5f)), number(2 / (3.14159f * 0.147f)));
    const auto b = make<v1::Multiply>(log, number(1 / 0.147f));
    const auto root = make<v0::Sqrt>(make<v1::Subtract>(make<v1::Multiply>(a, a), b));
    const auto size =
        make<v1::Multiply>(make<v0::Sqrt>(make<v0::Abs>(make<v1::Subtract>(root, a))), number(1.41421356f));
    return make<v1::Select>(make<v1::Less>(x, number(0)), make<v0::Negative>(size), size);
}

Value transformed(const Value& scores, const std::string& transform) {
    if (transform == "SOFTMAX") return make<v8::Softmax>(scores, 1);
    if (transform == "LOGISTIC") return keep_nan(make<v0::Sigmoid>(scores), scores);
    if (transform == "SOFTMAX_ZERO") return softmax_zero(scores);
    if (transform == "PROBIT") return probit(scores);
    FRONT_END_OP_CONVERSION_CHECK(transform == "NONE", "LinearRegressor: unknown post_transform ", transform);
    return scores;
}

ov::OutputVector translate(const NodeContext& context) {
    const auto coefficients = context.get_attribute<std::vector<double>>("coefficients", {});
    const auto intercepts = context.get_attribute<std::vector<double>>("intercepts", {});
    const auto transform = context.get_attribute<std::string>("post_transform", "NONE");
    const auto count = context.get_attribute<int64_t>("targets", 1);
    FRONT_END_OP_CONVERSION_CHECK(count > 0, "LinearRegressor: targets must be positive");
    const auto targets = static_cast<size_t>(count);
    FRONT_END_OP_CONVERSION_CHECK(!coefficients.empty() && coefficients.size() % targets == 0 &&
                                      (intercepts.empty() || intercepts.size() == targets),
                                  "LinearRegressor: coefficients and intercepts must match the number of targets");
    // The spec applies these transforms to a single target too, while ONNX Runtime skips them.
    FRONT_END_OP_CONVERSION_CHECK(targets > 1 || transform == "NONE" || transform == "PROBIT",
                                  "LinearRegressor: post_transform ",
                                  transform,
                                  " is not supported for a single target");
    const size_t features = coefficients.size() / targets;

    auto x = make<v0::Convert>(context.get_input(0), ov::element::f32);
    const auto shape = x.get_partial_shape();
    const auto width = static_cast<int64_t>(features);
    FRONT_END_OP_CONVERSION_CHECK(
        shape.compatible(ov::PartialShape{-1, width}) || shape.compatible(ov::PartialShape{width}),
        "LinearRegressor: X must be [N, C] or [C], with C weights for each target");
    if (shape.rank().is_dynamic() || shape.size() == 1) {
        x = make<v1::Reshape>(x, list_of({-1, width}), false);
    }
    const Value weights = v0::Constant::create(ov::element::f32, {targets, features}, coefficients);
    auto scores = make<v0::MatMul>(x, weights, false, true);
    if (!intercepts.empty()) {
        const Value bias = v0::Constant::create(ov::element::f32, {1, targets}, intercepts);
        scores = make<v1::Add>(scores, bias);
    }
    return {transformed(scores, transform)};
}
OPWRIGHT_REGISTER_TRANSLATOR("LinearRegressor", "ai.onnx.ml", translate);
}  // namespace
}  // namespace opwright

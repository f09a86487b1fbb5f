#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "openvino/frontend/exception.hpp"
#include "openvino/op/abs.hpp"
#include "openvino/op/add.hpp"
#include "openvino/op/convert.hpp"
#include "openvino/op/gather.hpp"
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
#include "openvino/op/topk.hpp"
#include "support/graphs.hpp"

namespace opwright {
namespace {
using namespace ov::op;

Value number(float value) {
    return v0::Constant::create(ov::element::f32, {}, {value});
}
Value index_of(int64_t value) {
    return v0::Constant::create(ov::element::i64, {}, {value});
}
Value list_of(const std::vector<int64_t>& values) {
    return v0::Constant::create(ov::element::i64, {values.size()}, values);
}

Value class_labels(const NodeContext& context) {
    const auto ints = context.get_attribute<std::vector<int64_t>>("classlabels_ints", {});
    const auto strings = context.get_attribute<std::vector<std::string>>("classlabels_strings", {});
    FRONT_END_OP_CONVERSION_CHECK(ints.empty() != strings.empty(),
                                  "LinearClassifier needs exactly one list of class labels");
    if (!strings.empty()) {
        return std::make_shared<v0::Constant>(ov::element::string, ov::Shape{strings.size()}, strings);
    }
    for (const auto label : ints) {
        FRONT_END_OP_CONVERSION_CHECK(label == static_cast<int32_t>(label),
                                      "LinearClassifier: a label does not fit in 32 bits");
    }
    return list_of(ints);
}

// The first largest score of each row. As in a scan with `>`, a NaN wins only in the first column.
Value best_class(const Value& scores, size_t classes) {
    const float infinity = std::numeric_limits<float>::infinity();
    std::vector<float> for_nan(classes, -infinity);
    for_nan[0] = infinity;
    const Value fill = v0::Constant::create(ov::element::f32, {1, classes}, for_nan);
    const auto ordered = make<v1::Select>(where_nan(scores), fill, scores);
    const auto top = std::make_shared<v11::TopK>(
        ordered, index_of(1), 1, TopKMode::MAX, TopKSortType::SORT_VALUES, ov::element::i32, true);
    return make<v8::Gather>(top->output(1), index_of(0), index_of(1));
}

// A softmax over the scores that are not zero. The zeros stay.
Value softmax_zero(const Value& scores) {
    const auto zero = make<v1::LessEqual>(make<v0::Abs>(scores), number(1e-7f));
    const auto masked = make<v1::Select>(zero, number(std::numeric_limits<float>::lowest()), scores);
    return make<v1::Select>(zero, number(0), make<v8::Softmax>(masked, 1));
}

// sqrt(2) erfinv(2p - 1), by Winitzki's approximation, which ONNX's reference and ONNX Runtime both use.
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
    FRONT_END_OP_CONVERSION_CHECK(transform == "NONE", "LinearClassifier: unknown post_transform ", transform);
    return scores;
}

ov::OutputVector translate(const NodeContext& context) {
    const auto labels = class_labels(context);
    const size_t classes = labels.get_shape()[0];
    const auto coefficients = context.get_attribute<std::vector<double>>("coefficients");
    const auto intercepts = context.get_attribute<std::vector<double>>("intercepts", {});
    // ONNX's reference and ONNX Runtime give different scores for two classes that share one row of weights.
    FRONT_END_OP_CONVERSION_CHECK(
        classes > 1 && !coefficients.empty() && coefficients.size() % classes == 0 &&
            (intercepts.empty() || intercepts.size() == classes),
        "LinearClassifier needs two or more classes, each with its own weights and intercept");
    const size_t features = coefficients.size() / classes;

    auto x = make<v0::Convert>(context.get_input(0), ov::element::f32);
    const auto shape = x.get_partial_shape();
    const auto width = static_cast<int64_t>(features);
    FRONT_END_OP_CONVERSION_CHECK(
        shape.compatible(ov::PartialShape{-1, width}) || shape.compatible(ov::PartialShape{width}),
        "LinearClassifier: X must be [N, C] or [C], with C weights for each class");
    if (shape.rank().is_dynamic() || shape.size() == 1) {
        x = make<v1::Reshape>(x, list_of({-1, width}), false);
    }
    const Value weights = v0::Constant::create(ov::element::f32, {classes, features}, coefficients);
    auto scores = make<v0::MatMul>(x, weights, false, true);
    if (!intercepts.empty()) {
        const Value bias = v0::Constant::create(ov::element::f32, {1, classes}, intercepts);
        scores = make<v1::Add>(scores, bias);
    }
    // multi_class tells only how the model was trained.
    return {make<v8::Gather>(labels, best_class(scores, classes), index_of(0)),
            transformed(scores, context.get_attribute<std::string>("post_transform", "NONE"))};
}
OPWRIGHT_REGISTER_TRANSLATOR("LinearClassifier", "ai.onnx.ml", translate);
}  // namespace
}  // namespace opwright

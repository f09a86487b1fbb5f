#include "support/forest_graphs.hpp"

#include <algorithm>
#include <numeric>

#include "openvino/frontend/onnx/decoder.hpp"
#include "openvino/op/abs.hpp"
#include "openvino/op/add.hpp"
#include "openvino/op/broadcast.hpp"
#include "openvino/op/convert.hpp"
#include "openvino/op/divide.hpp"
#include "openvino/op/exp.hpp"
#include "openvino/op/gather_elements.hpp"
#include "openvino/op/less.hpp"
#include "openvino/op/less_eq.hpp"
#include "openvino/op/log.hpp"
#include "openvino/op/loop.hpp"
#include "openvino/op/multiply.hpp"
#include "openvino/op/reduce_max.hpp"
#include "openvino/op/reduce_min.hpp"
#include "openvino/op/reduce_sum.hpp"
#include "openvino/op/reshape.hpp"
#include "openvino/op/select.hpp"
#include "openvino/op/shape_of.hpp"
#include "openvino/op/sigmoid.hpp"
#include "openvino/op/softmax.hpp"
#include "openvino/op/sqrt.hpp"
#include "openvino/op/subtract.hpp"

namespace opwright {
namespace {

using namespace ov::op;
const std::string kTag = "opwright_forest ";

// One field of every node, as a constant that as_forest finds by its name.
template <class T>
Value column(const Forest& forest, T Forest::Node::* field, const std::string& name) {
    std::vector<T> values;
    for (const auto& node : forest.nodes) {
        values.push_back(node.*field);
    }
    const auto constant = table(ov::element::from<T>(), values);
    constant.get_node()->set_friendly_name(kTag + name);
    return constant;
}

template <class T>
bool read_column(const ov::Model& body, Forest& forest, T Forest::Node::* field, const std::string& name) {
    for (auto node : body.get_ops()) {
        if (node->get_friendly_name() != kTag + name) {
            continue;
        }
        // An IR that was compressed to f16 holds a Convert in its place.
        const auto constant =
            ov::as_type_ptr<v0::Constant>(ov::is_type<v0::Convert>(node) ? node->get_input_node_shared_ptr(0) : node);
        const auto values = constant ? constant->cast_vector<T>() : std::vector<T>();
        if (values.empty() || (!forest.nodes.empty() && values.size() != forest.nodes.size())) {
            return false;
        }
        forest.nodes.resize(values.size());
        for (size_t i = 0; i < values.size(); ++i) {
            forest.nodes[i].*field = values[i];
        }
        return true;
    }
    return false;
}

// sqrt(2) * erfinv(2p - 1), by Winitzki's approximation, which both ONNX's reference and ONNX Runtime use.
Value probit(const Value& p) {
    const auto number = [&](float value) { return constant_like(value, p); };
    const auto x = make<v1::Subtract>(make<v1::Multiply>(p, number(2)), number(1));
    const auto log = make<v0::Log>(make<v1::Multiply>(make<v1::Subtract>(number(1), x), make<v1::Add>(number(1), x)));
    const auto v = make<v1::Add>(make<v1::Multiply>(log, number(0.5f)), number(2 / (3.14159f * 0.147f)));
    const auto root =
        make<v0::Sqrt>(make<v1::Subtract>(make<v1::Multiply>(v, v), make<v1::Multiply>(log, number(1 / 0.147f))));
    const auto factor = make<v1::Select>(make<v1::Less>(x, number(0)), number(-1.41421356f), number(1.41421356f));
    return make<v1::Multiply>(make<v0::Sqrt>(make<v0::Abs>(make<v1::Subtract>(root, v))), factor);
}

// A softmax over the scores that are not zero. The others stay zero.
Value softmax_zero(const Value& scores) {
    const auto powers = make<v0::Exp>(make<v1::Subtract>(scores, make<v1::ReduceMax>(scores, list_of({1}), true)));
    const auto counts = make<v1::Less>(constant_like(1e-7f, scores), make<v0::Abs>(scores));
    const auto kept = make<v1::Select>(counts, powers, constant_like(0, scores));
    return make<v1::Divide>(kept, make<v1::ReduceSum>(kept, list_of({1}), true));
}

}  // namespace

Reals tensor_attribute(const NodeContext& context, const std::string& name) {
    if (!context.has_attribute(name)) {
        return {};
    }
    namespace onnx = ov::frontend::onnx;
    const auto decoder = context.get_attribute_as_any(name).as<std::shared_ptr<onnx::DecoderBase>>();
    const auto& info = std::static_pointer_cast<onnx::DecoderBaseTensor>(decoder)->get_tensor_info();
    const auto shape = info.m_partial_shape.to_shape();
    if (ov::shape_size(shape) == 0) {
        return {};
    }
    const auto type = info.m_element_type;
    FRONT_END_OP_CONVERSION_CHECK(
        type != ov::element::string && !info.m_external_location && info.m_tensor_data, "cannot read ", name);
    // Unless the data is raw, ONNX widens each element of a small type to 32 bits, and a u32 to 64.
    const size_t stride = info.m_is_raw ? type.size() : type == ov::element::u32 ? 8 : std::max<size_t>(type.size(), 4);
    ov::Tensor tensor(type, shape);
    for (size_t i = 0; i < tensor.get_size(); ++i) {
        std::copy_n(
            info.m_tensor_data + i * stride, type.size(), static_cast<uint8_t*>(tensor.data()) + i * type.size());
    }
    return v0::Constant(tensor).cast_vector<double>();
}

Reals reals_attribute(const NodeContext& context, const std::string& name) {
    if (auto values = tensor_attribute(context, name + "_as_tensor"); !values.empty() || !context.has_attribute(name)) {
        return values;
    }
    // The frontend may hand a list of floats over as doubles.
    if (const auto any = context.get_attribute_as_any(name); any.is<Reals>()) {
        return any.as<Reals>();
    }
    const auto narrow = context.get_attribute<std::vector<float>>(name);
    return Reals(narrow.begin(), narrow.end());
}

Ensemble read_ensemble(const NodeContext& context, const std::string& prefix) {
    ForestAttributes attributes;
    for (const std::string name :
         {"treeids", "nodeids", "featureids", "truenodeids", "falsenodeids", "missing_value_tracks_true"}) {
        attributes.ints["nodes_" + name] = context.get_attribute<Ints>("nodes_" + name, {});
    }
    for (const auto& name : {prefix + "_treeids", prefix + "_nodeids", prefix + "_ids"}) {
        attributes.ints[name] = context.get_attribute<Ints>(name, {});
    }
    for (const auto& name : {std::string("nodes_values"), prefix + "_weights"}) {
        attributes.reals[name] = reals_attribute(context, name);
    }
    attributes.modes = context.get_attribute<std::vector<std::string>>("nodes_modes", {});
    return {std::move(attributes), prefix, context.get_input(0).get_element_type() == ov::element::f64};
}

Value walk(const Forest& forest, const Value& input) {
    const auto& shape = input.get_partial_shape();
    if (shape.rank().is_static()) {
        FRONT_END_OP_CONVERSION_CHECK(shape.size() == 1 || shape.size() == 2, "X must have one or two dimensions");
        const auto width = shape[shape.size() - 1];
        FRONT_END_OP_CONVERSION_CHECK(width.is_dynamic() || static_cast<int64_t>(forest.width()) <= width.get_length(),
                                      "X has no feature ",
                                      forest.width() - 1);
    }
    auto x = make<v0::Convert>(input, ov::element::f32);
    if (shape.rank() != ov::Rank(2)) {  // a single row
        x = make<v1::Reshape>(x, join(list_of({-1}), pick(make<v3::ShapeOf>(x), list_of({-1}))), false);
    }
    Ints roots(forest.trees);
    std::iota(roots.begin(), roots.end(), 0);
    size_t levels = 1;
    for (size_t tree = 0; tree < forest.trees; ++tree) {
        levels = std::max(levels, forest.depth(tree));
    }
    const auto trees = static_cast<int64_t>(forest.trees);
    const auto rows = pick(make<v3::ShapeOf>(x), list_of({0}));
    const auto start = make<v3::Broadcast>(table(ov::element::i32, roots), join(rows, list_of({trees})));

    const auto node = std::make_shared<v0::Parameter>(ov::element::i32, start.get_partial_shape());
    const auto features = std::make_shared<v0::Parameter>(ov::element::f32, x.get_partial_shape());
    node->set_friendly_name(kTag + std::to_string(trees));
    // Not Gather with batch_dims: on the CPU it crashes for a static batch of one.
    const auto value =
        make<v6::GatherElements>(features, pick(column(forest, &Forest::Node::feature, "features"), node), 1);
    const auto holds =
        make<v1::LessEqual>(make<v1::Multiply>(value, pick(column(forest, &Forest::Node::sign, "signs"), node)),
                            pick(column(forest, &Forest::Node::threshold, "thresholds"), node));
    const auto next = make<v1::Add>(pick(column(forest, &Forest::Node::first, "children"), node),
                                    make<v1::Select>(holds, index_of(0), index_of(1)));
    const auto always = [] { return v0::Constant::create(ov::element::boolean, {1}, {true}); };
    const auto loop = std::make_shared<v5::Loop>(list_of({static_cast<int64_t>(levels)}), always());
    loop->set_function(
        std::make_shared<ov::Model>(ov::OutputVector{always(), next}, ov::ParameterVector{node, features}));
    loop->set_special_body_ports({-1, 0});
    loop->set_merged_input(node, start, next);
    loop->set_invariant_input(features, x);
    const auto ends = loop->get_iter_value(next);
    loop->validate_and_infer_types();
    return ends;
}

std::optional<Forest> as_forest(const ov::Node& node) {
    const auto* loop = ov::as_type<const v5::Loop>(&node);
    if (!loop || loop->get_input_size() != 4) {
        return std::nullopt;
    }
    const auto& body = *loop->get_function();
    const auto& tag = body.get_parameters().at(0)->get_friendly_name();
    Forest forest;
    if (tag.rfind(kTag, 0) != 0 || !read_column(body, forest, &Forest::Node::feature, "features") ||
        !read_column(body, forest, &Forest::Node::sign, "signs") ||
        !read_column(body, forest, &Forest::Node::threshold, "thresholds") ||
        !read_column(body, forest, &Forest::Node::first, "children")) {
        return std::nullopt;
    }
    forest.trees = std::stoul(tag.substr(kTag.size()));
    return forest;
}

Value count_votes(const Value& nodes, const Reals& votes, size_t columns, Aggregate aggregate) {
    const auto cast = pick(v0::Constant::create(ov::element::f32, {votes.size() / columns, columns}, votes), nodes);
    const auto trees = index_of(1);
    return aggregate == Aggregate::minimum   ? make<v1::ReduceMin>(cast, trees, false)
           : aggregate == Aggregate::maximum ? make<v1::ReduceMax>(cast, trees, false)
                                             : make<v1::ReduceSum>(cast, trees, false);
}

Value post_transform(const std::string& name, const Value& scores) {
    if (name == "SOFTMAX") {
        return make<v8::Softmax>(scores, 1);
    }
    if (name == "SOFTMAX_ZERO") {
        return softmax_zero(scores);
    }
    if (name == "LOGISTIC") {
        return make<v0::Sigmoid>(scores);
    }
    if (name == "PROBIT") {
        return probit(scores);
    }
    FRONT_END_OP_CONVERSION_CHECK(name == "NONE", "unknown post_transform ", name);
    return scores;
}

}  // namespace opwright

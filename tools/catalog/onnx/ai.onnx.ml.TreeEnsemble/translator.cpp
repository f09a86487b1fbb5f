// All rows walk down all trees at once. Each leaf that they reach votes for one target.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "openvino/op/convert_like.hpp"
#include "openvino/op/equal.hpp"
#include "openvino/op/multiply.hpp"
#include "openvino/op/reduce_logical_or.hpp"
#include "openvino/op/reduce_max.hpp"
#include "openvino/op/reduce_min.hpp"
#include "openvino/op/reduce_sum.hpp"
#include "openvino/op/select.hpp"
#include "openvino/op/unsqueeze.hpp"
#include "support/forest_graphs.hpp"

namespace opwright {
namespace {

using namespace ov::op;

enum Function { AVERAGE, SUM, MIN, MAX };

// Leaves and branches are numbered together, the leaves first.
Forest read_forest(const NodeContext& context, size_t leaves) {
    const auto features = context.get_attribute<Ints>("nodes_featureids", {});
    const auto true_ids = context.get_attribute<Ints>("nodes_truenodeids", {});
    const auto true_leafs = context.get_attribute<Ints>("nodes_trueleafs", {});
    const auto false_ids = context.get_attribute<Ints>("nodes_falsenodeids", {});
    const auto false_leafs = context.get_attribute<Ints>("nodes_falseleafs", {});
    const auto missing = context.get_attribute<Ints>("nodes_missing_value_tracks_true", {});
    const auto modes = tensor_attribute(context, "nodes_modes");
    const auto splits = tensor_attribute(context, "nodes_splits");
    const auto members = tensor_attribute(context, "membership_values");
    const size_t count = features.size();
    for (const size_t size :
         {true_ids.size(), true_leafs.size(), false_ids.size(), false_leafs.size(), modes.size(), splits.size()}) {
        FRONT_END_OP_CONVERSION_CHECK(size == count, "the nodes_* attributes differ in length");
    }
    const auto number = [&](int64_t id, bool is_leaf) {
        FRONT_END_OP_CONVERSION_CHECK(
            static_cast<size_t>(id) < (is_leaf ? leaves : count), "there is no ", is_leaf ? "leaf " : "node ", id);
        return is_leaf ? id : id + static_cast<int64_t>(leaves);
    };

    std::vector<Branch> branches(leaves);
    auto member = members.begin();
    for (size_t i = 0; i < count; ++i) {
        FRONT_END_OP_CONVERSION_CHECK(modes[i] >= 0 && modes[i] <= int{Branch::member}, "unknown node mode ", modes[i]);
        const auto mode = static_cast<Branch::Mode>(modes[i]);
        Reals values{splits[i]};
        if (mode == Branch::member) {
            FRONT_END_OP_CONVERSION_CHECK(member != members.end(), "membership_values has too few sets");
            const auto end = std::find_if(member, members.end(), [](double value) { return std::isnan(value); });
            values.assign(member, end);
            member = end == members.end() ? end : end + 1;
        }
        branches.push_back({mode,
                            features[i],
                            number(true_ids[i], true_leafs[i]),
                            number(false_ids[i], false_leafs[i]),
                            values,
                            i < missing.size() && missing[i] != 0});
    }
    Ints roots;
    for (const int64_t root : context.get_attribute<Ints>("tree_roots", {})) {
        roots.push_back(number(root, false));
    }
    return Forest::of(branches, roots, context.get_input(0).get_element_type() == ov::element::f64);
}

// From [rows, trees, 1] weights and [rows, trees, targets] flags to [rows, targets]. A target without a vote gets 0.
Value aggregated(const Value& weights, const Value& voted, int64_t function, size_t trees) {
    const auto zero = constant_like(0, weights);
    const auto axis = list_of({1});
    if (function == SUM || function == AVERAGE) {
        const auto sum = make<v1::ReduceSum>(make<v1::Select>(voted, weights, zero), axis, false);
        // An f64 Divide by constant_like gave wrong values on the CPU.
        return function == SUM ? sum : make<v1::Multiply>(sum, table(sum.get_element_type(), Reals{1.0 / trees}));
    }
    FRONT_END_OP_CONVERSION_CHECK(function == MIN || function == MAX, "unknown aggregate_function ", function);
    const float largest = std::numeric_limits<float>::max();
    const auto votes = make<v1::Select>(voted, weights, constant_like(function == MIN ? largest : -largest, weights));
    const auto extreme =
        function == MIN ? make<v1::ReduceMin>(votes, axis, false) : make<v1::ReduceMax>(votes, axis, false);
    return make<v1::Select>(make<v1::ReduceLogicalOr>(voted, axis, false), extreme, zero);
}

ov::OutputVector translate(const NodeContext& context) {
    const auto x = context.get_input(0);
    check_type(context, x, {ov::element::f16, ov::element::f32, ov::element::f64});
    const auto type = x.get_element_type() == ov::element::f64 ? ov::element::f64 : ov::element::f32;
    const auto weights = tensor_attribute(context, "leaf_weights");
    const auto targets = context.get_attribute<Ints>("leaf_targetids", {});
    FRONT_END_OP_CONVERSION_CHECK(!targets.empty() && targets.size() == weights.size(),
                                  "the leaf_* attributes are empty or differ in length");
    const auto [lowest, highest] = std::minmax_element(targets.begin(), targets.end());
    const auto count = context.get_attribute<int64_t>("n_targets", *highest + 1);
    FRONT_END_OP_CONVERSION_CHECK(*lowest >= 0 && *highest < count, "a leaf's target is out of range");
    Ints columns(count);
    std::iota(columns.begin(), columns.end(), 0);

    const auto forest = read_forest(context, weights.size());
    const auto leaves =
        make<v0::Unsqueeze>(pick(table(ov::element::i32, forest.origins), walk(forest, x)), list_of({2}));
    const auto voted =
        make<v1::Equal>(pick(table(ov::element::i32, targets), leaves), table(ov::element::i32, columns));
    const auto scores = aggregated(pick(table(type, weights), leaves),
                                   voted,
                                   context.get_attribute<int64_t>("aggregate_function", SUM),
                                   forest.trees);
    const std::vector<std::string> transforms{"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"};
    const auto transform = context.get_attribute<int64_t>("post_transform", 0);
    FRONT_END_OP_CONVERSION_CHECK(
        static_cast<size_t>(transform) < transforms.size(), "unknown post_transform ", transform);
    return {make<v1::ConvertLike>(post_transform(transforms[transform], scores), x)};
}

OPWRIGHT_REGISTER_TRANSLATOR("TreeEnsemble", "ai.onnx.ml", translate);

}  // namespace
}  // namespace opwright

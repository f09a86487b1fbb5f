// All rows walk down all trees at once. The class with the most votes wins.
#include <algorithm>
#include <limits>
#include <numeric>
#include <set>

#include "openvino/op/add.hpp"
#include "openvino/op/less.hpp"
#include "openvino/op/negative.hpp"
#include "openvino/op/reduce_max.hpp"
#include "openvino/op/reduce_min.hpp"
#include "openvino/op/select.hpp"
#include "openvino/op/subtract.hpp"
#include "support/forest_graphs.hpp"

namespace opwright {
namespace {

using namespace ov::op;

// The first of each row's largest scores.
Value best_of(const Value& scores, size_t classes) {
    Ints positions(classes);
    std::iota(positions.begin(), positions.end(), 0);
    const auto lower = make<v1::Less>(scores, make<v1::ReduceMax>(scores, list_of({1}), true));
    const auto candidates = make<v1::Select>(lower, index_of(positions.back()), table(ov::element::i32, positions));
    return make<v1::ReduceMin>(candidates, list_of({1}), false);
}

Value read_labels(const NodeContext& context) {
    const auto numbers = context.get_attribute<Ints>("classlabels_int64s", {});
    const auto names = context.get_attribute<std::vector<std::string>>("classlabels_strings", {});
    FRONT_END_OP_CONVERSION_CHECK(numbers.empty() != names.empty(), "exactly one classlabels_* attribute is needed");
    for (const int64_t label : numbers) {
        FRONT_END_OP_CONVERSION_CHECK(label == static_cast<int32_t>(label), "the CPU holds labels in 32 bits: ", label);
    }
    return names.empty() ? list_of(numbers) : make<v0::Constant>(ov::element::string, ov::Shape{names.size()}, names);
}

ov::OutputVector translate(const NodeContext& context) {
    const auto x = context.get_input(0);
    check_type(context, x, {ov::element::f32, ov::element::f64, ov::element::i32, ov::element::i64});
    const auto ensemble = read_ensemble(context, "class");
    const auto labels = read_labels(context);
    const size_t classes = labels.get_shape()[0];
    const auto transform = context.get_attribute<std::string>("post_transform", "NONE");
    const auto ids = context.get_attribute<Ints>("class_ids", {});
    const auto weights = reals_attribute(context, "class_weights");
    const auto base = reals_attribute(context, "base_values");

    // Two classes with votes for only one: that single score is the second label's.
    const bool binary = classes == 2 && std::set<int64_t>(ids.begin(), ids.end()).size() == 1;
    const size_t columns = binary ? 1 : classes;
    FRONT_END_OP_CONVERSION_CHECK(!binary || ids[0] == 0, "a binary classifier's single score must have class id 0");
    FRONT_END_OP_CONVERSION_CHECK(base.empty() || base.size() == columns, "base_values needs one value for each score");
    Reals votes(ensemble.branches * columns), voted(votes.size());
    for (const auto& vote : ensemble.votes) {
        FRONT_END_OP_CONVERSION_CHECK(static_cast<size_t>(vote.column) < columns, "no class has id ", vote.column);
        votes[vote.branch * columns + vote.column] += vote.weight;
        voted[vote.branch * columns + vote.column] = 1;
    }
    size_t leaf_count = 0;
    for (const auto& tree : ensemble.leaves) {
        leaf_count += tree.second;
    }

    const auto leaves = walk(ensemble.forest, x);
    const auto total = [&](const Reals& values) {
        return count_votes(leaves, ensemble.forest.by_node(values, columns), columns, Aggregate::sum);
    };
    Value scores = total(votes);
    if (!base.empty()) {
        scores = make<v1::Add>(scores, table(ov::element::f32, base));
    }

    if (binary) {
        // As in ONNX Runtime, the score is a probability when no weight is negative, and otherwise a margin.
        const bool probability = std::none_of(weights.begin(), weights.end(), [](double weight) { return weight < 0; });
        const auto positive = make<v1::Less>(real(probability ? 0.5f : 0.0f), scores);
        const auto best =
            make<v8::Gather>(make<v1::Select>(positive, index_of(1), index_of(0)), index_of(0), index_of(1));
        const auto other =
            probability || transform == "PROBIT" ? make<v1::Subtract>(real(1), scores) : make<v0::Negative>(scores);
        const auto both = join(other, scores, 1);
        const auto after = post_transform(transform, both);
        return {pick(labels, best), transform == "PROBIT" || (transform == "LOGISTIC" && !probability) ? after : both};
    }

    // A class with neither a vote nor a base value cannot win.
    Value ranked = scores;
    if (base.empty() && static_cast<size_t>(std::count(voted.begin(), voted.end(), 1.0)) < leaf_count * columns) {
        ranked =
            make<v1::Select>(make<v1::Less>(real(0), total(voted)), scores, real(std::numeric_limits<float>::lowest()));
    }
    return {pick(labels, best_of(ranked, classes)), post_transform(transform, scores)};
}

OPWRIGHT_REGISTER_TRANSLATOR("TreeEnsembleClassifier", "ai.onnx.ml", translate);

}  // namespace
}  // namespace opwright

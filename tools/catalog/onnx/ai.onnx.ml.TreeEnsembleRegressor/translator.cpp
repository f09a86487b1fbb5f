// All rows walk down all trees at once. The votes of the leaves that they reach are then combined.
#include "openvino/op/add.hpp"
#include "openvino/op/not_equal.hpp"
#include "openvino/op/select.hpp"
#include "openvino/op/split.hpp"
#include "support/forest_graphs.hpp"

namespace opwright {
namespace {

using namespace ov::op;

ov::OutputVector translate(const NodeContext& context) {
    const auto x = context.get_input(0);
    check_type(context, x, {ov::element::f32, ov::element::f64, ov::element::i32, ov::element::i64});
    const auto ensemble = read_ensemble(context, "target");
    const auto ballot = Ballot::of(ensemble,
                                   context.get_attribute<std::string>("aggregate_function", "SUM"),
                                   context.get_attribute<int64_t>("n_targets", 0),
                                   reals_attribute(context, "base_values"));
    const auto totals = count_votes(walk(ensemble.forest, x), ballot.votes, ballot.columns, ballot.aggregate);
    const auto base = table(ov::element::f32, ballot.base);
    Value scores;
    if (ballot.columns == ballot.targets) {
        scores = make<v1::Add>(totals, base);
    } else {
        const auto halves = std::make_shared<v1::Split>(totals, index_of(1), 2);
        scores = make<v1::Select>(make<v1::NotEqual>(halves->output(1), real(0)),
                                  make<v1::Add>(halves->output(0), base),
                                  real(static_cast<float>(ballot.unvoted)));
    }
    return {post_transform(context.get_attribute<std::string>("post_transform", "NONE"), scores)};
}
OPWRIGHT_REGISTER_TRANSLATOR("TreeEnsembleRegressor", "ai.onnx.ml", translate);

}  // namespace
}  // namespace opwright

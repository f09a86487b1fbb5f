// What the translators of tree ensembles share.
#pragma once

#include <optional>

#include "support/forest.hpp"
#include "support/graphs.hpp"

namespace opwright {

// The values of a tensor attribute, or none when the node lacks it.
Reals tensor_attribute(const NodeContext& context, const std::string& name);
// The list `name`, or its twin `name`_as_tensor.
Reals reals_attribute(const NodeContext& context, const std::string& name);
Ensemble read_ensemble(const NodeContext& context, const std::string& prefix);

// [rows, trees]: the node at which each row of `x` ends in each tree. It is a Loop with a step for each level.
Value walk(const Forest& forest, const Value& x);
// The forest of a Loop that `walk` made. Its rows are the Loop's fourth input.
std::optional<Forest> as_forest(const ov::Node& node);
// [rows, columns]: the votes of those nodes, combined. `votes` has `columns` values for each node.
Value count_votes(const Value& nodes, const Reals& votes, size_t columns, Aggregate aggregate);

// `name` is one of NONE, SOFTMAX, LOGISTIC, SOFTMAX_ZERO and PROBIT.
Value post_transform(const std::string& name, const Value& scores);

}  // namespace opwright

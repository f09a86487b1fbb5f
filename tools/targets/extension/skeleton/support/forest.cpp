#include "support/forest.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <set>

#include "openvino/core/except.hpp"

namespace opwright {
namespace {

constexpr size_t kMostNodes = size_t{1} << 24;  // the CPU plugin may select positions in f32

// The next float in a direction. It is never subnormal, since the CPU plugin flushes those to zero.
float next(float value, float direction) {
    const float found = std::nextafter(value, direction * INFINITY);
    return std::fpclassify(found) != FP_SUBNORMAL ? found : value == 0 ? direction * FLT_MIN : 0;
}

// The numbers up to `limit` that no earlier range holds go to `target`.
struct Range {
    float limit;
    int64_t target;
};

std::vector<Range> ranges_of(const Branch& branch, bool rounded) {
    const auto mode = branch.mode;
    const auto to = [&](bool holds) { return holds ? branch.yes : branch.no; };
    const auto below = to(mode == Branch::leq || mode == Branch::lt || mode == Branch::neq);
    const auto above = to(mode == Branch::gte || mode == Branch::gt || mode == Branch::neq);
    const auto same = to(mode == Branch::leq || mode == Branch::gte || mode == Branch::eq || mode == Branch::member);
    std::set<double> values;
    std::copy_if(branch.values.begin(), branch.values.end(), std::inserter(values, values.end()), [](double v) {
        return v == v;
    });

    std::vector<Range> ranges;
    const auto add = [&](float limit, int64_t target) {
        if (!ranges.empty() && ranges.back().target == target) {
            ranges.back().limit = std::max(limit, ranges.back().limit);
        } else if (ranges.empty() || limit > ranges.back().limit) {
            ranges.push_back({limit, target});
        }
    };
    for (const double value : values) {
        const auto narrow = static_cast<float>(value);
        if (narrow != -INFINITY) {
            add(next(narrow, -1), below);
        }
        add(narrow, rounded || narrow == value ? same : narrow < value ? below : above);
    }
    add(INFINITY, values.empty() ? to(mode == Branch::neq) : above);
    return ranges;
}

// Every Branch as two-way splits: its first has the Branch's position, and further ones follow all those.
class Splits {
public:
    struct Split {
        Forest::Node node{0, 0, -1, 0};  // never true
        int64_t children[2] = {-1, -1};
    };

    Splits(const std::vector<Branch>& branches, bool rounded) : all(branches.size()) {
        const auto count = static_cast<int64_t>(branches.size());
        for (size_t i = 0; i < branches.size(); ++i) {
            const auto& branch = branches[i];
            if (branch.mode == Branch::leaf) {
                continue;
            }
            OPENVINO_ASSERT(branch.feature >= 0 && branch.feature < INT32_MAX, "X has no feature ", branch.feature);
            OPENVINO_ASSERT(std::min(branch.yes, branch.no) >= 0 && std::max(branch.yes, branch.no) < count,
                            "a node's child does not exist");
            const int64_t missing = branch.missing_is_yes || branch.mode == Branch::neq ? branch.yes : branch.no;
            auto ranges = ranges_of(branch, rounded);
            if (ranges.size() == 1) {
                ranges.push_back({INFINITY, missing});  // only NaN gets here
            }
            const auto split =
                search(static_cast<int32_t>(branch.feature), ranges.data(), ranges.data() + ranges.size(), missing);
            all[i] = split;
        }
    }

    std::vector<Split> all;

private:
    // A binary search among the ranges, on which NaN takes a way to `missing`.
    Split search(int32_t feature, const Range* first, const Range* last, int64_t missing) {
        const auto side = [&](const Range* from, const Range* to) {
            if (to - from == 1) {
                return from->target;
            }
            const auto split = search(feature, from, to, missing);
            all.push_back(split);
            return static_cast<int64_t>(all.size()) - 1;
        };
        const Range* middle = first + (last - first) / 2;
        const float limit = middle[-1].limit;
        const int64_t low = side(first, middle), high = side(middle, last);
        if (std::any_of(middle, last, [&](const Range& range) { return range.target == missing; })) {
            return {{feature, 1, limit, 0}, {low, high}};
        }
        return {{feature, -1, -next(limit, 1), 0}, {high, low}};  // NaN always takes the second child
    }
};

}  // namespace

Forest Forest::of(const std::vector<Branch>& branches, const std::vector<int64_t>& roots, bool rounded) {
    OPENVINO_ASSERT(!roots.empty(), "there are no trees");
    const Splits splits(branches, rounded);
    Forest forest;
    forest.trees = roots.size();
    forest.origins = roots;
    std::vector<int32_t> firsts(splits.all.size(), -1);
    const auto place = [&](size_t position) {
        const auto origin = static_cast<size_t>(forest.origins[position]);
        const auto& split = splits.all.at(origin);
        if (split.children[0] >= 0 && firsts[origin] < 0) {
            OPENVINO_ASSERT(forest.origins.size() < kMostNodes, "there must be fewer than 2^24 nodes");
            firsts[origin] = static_cast<int32_t>(forest.origins.size());
            forest.origins.insert(forest.origins.end(), split.children, split.children + 2);
        }
        forest.nodes.resize(forest.origins.size());
        forest.nodes[position] = split.node;
        forest.nodes[position].first = split.children[0] >= 0 ? firsts[origin] : static_cast<int32_t>(position) - 1;
    };
    // Tree by tree and level by level, so that a tree's nodes lie together.
    for (size_t tree = 0, position = forest.trees; tree < forest.trees; ++tree) {
        for (place(tree); position < forest.origins.size(); ++position) {
            place(position);
        }
        forest.depth(tree);  // it throws on a cycle
    }
    for (auto& origin : forest.origins) {
        origin = static_cast<size_t>(origin) < branches.size() ? origin : -1;
    }
    return forest;
}

size_t Forest::depth(size_t tree) const {
    std::set<size_t> level{tree}, seen;
    for (size_t steps = 0;; ++steps) {
        std::set<size_t> below;
        for (const size_t position : level) {
            if (const auto& node = nodes.at(position); node.sign != 0) {
                below.insert({static_cast<size_t>(node.first), static_cast<size_t>(node.first) + 1});
            }
        }
        if (below.empty()) {
            return steps;
        }
        seen.insert(level.begin(), level.end());
        OPENVINO_ASSERT(steps < seen.size(), "a tree has a cycle");
        level.swap(below);
    }
}

size_t Forest::width() const {
    const auto by_feature = [](const Node& a, const Node& b) { return a.feature < b.feature; };
    return static_cast<size_t>(std::max_element(nodes.begin(), nodes.end(), by_feature)->feature) + 1;
}

std::vector<double> Forest::by_node(const std::vector<double>& values, size_t columns) const {
    std::vector<double> found(nodes.size() * columns);
    for (size_t position = 0; position < nodes.size(); ++position) {
        if (origins[position] >= 0) {
            std::copy_n(&values.at(origins[position] * columns), columns, &found[position * columns]);
        }
    }
    return found;
}

Ensemble::Ensemble(ForestAttributes attributes, const std::string& prefix, bool rounded) {
    auto& ints = attributes.ints;
    const auto &trees = ints["nodes_treeids"], &ids = ints["nodes_nodeids"], &features = ints["nodes_featureids"];
    const auto &yes = ints["nodes_truenodeids"], &no = ints["nodes_falsenodeids"];
    const auto& missing = ints["nodes_missing_value_tracks_true"];
    const auto& values = attributes.reals["nodes_values"];
    branches = trees.size();
    for (const size_t size :
         {ids.size(), features.size(), yes.size(), no.size(), values.size(), attributes.modes.size()}) {
        OPENVINO_ASSERT(size == branches && (missing.empty() || missing.size() == size),
                        "the nodes_* attributes differ in length");
    }

    std::map<std::pair<int64_t, int64_t>, int64_t> positions;
    std::vector<int64_t> roots;
    for (size_t i = 0; i < branches; ++i) {
        const bool is_new = positions.insert({{trees[i], ids[i]}, i}).second;
        OPENVINO_ASSERT(is_new, "tree ", trees[i], " has node ", ids[i], " twice");
        if (leaves.emplace(trees[i], 0).second) {
            roots.push_back(static_cast<int64_t>(i));
        }
    }
    const auto position = [&](int64_t tree, int64_t id) {
        const auto found = positions.find({tree, id});
        OPENVINO_ASSERT(found != positions.end(), "tree ", tree, " has no node ", id);
        return found->second;
    };

    static const std::map<std::string, Branch::Mode> modes = {{"BRANCH_LEQ", Branch::leq},
                                                              {"BRANCH_LT", Branch::lt},
                                                              {"BRANCH_GTE", Branch::gte},
                                                              {"BRANCH_GT", Branch::gt},
                                                              {"BRANCH_EQ", Branch::eq},
                                                              {"BRANCH_NEQ", Branch::neq},
                                                              {"LEAF", Branch::leaf}};
    std::vector<Branch> list(branches);
    for (size_t i = 0; i < branches; ++i) {
        const auto mode = modes.find(attributes.modes[i]);
        OPENVINO_ASSERT(mode != modes.end(), "unknown node mode ", attributes.modes[i]);
        if (mode->second == Branch::leaf) {
            ++leaves[trees[i]];
            continue;
        }
        list[i] = {mode->second,
                   features[i],
                   position(trees[i], yes[i]),
                   position(trees[i], no[i]),
                   {values[i]},
                   !missing.empty() && missing[i] != 0};
    }
    forest = Forest::of(list, roots, rounded);

    const auto &voters = ints[prefix + "_treeids"], &nodes = ints[prefix + "_nodeids"],
               &columns = ints[prefix + "_ids"];
    const auto& weights = attributes.reals[prefix + "_weights"];
    OPENVINO_ASSERT(nodes.size() == voters.size() && columns.size() == voters.size() && weights.size() == voters.size(),
                    "the ",
                    prefix,
                    "_* attributes differ in length");
    for (size_t i = 0; i < voters.size(); ++i) {
        if (const auto branch = position(voters[i], nodes[i]); list[branch].mode == Branch::leaf) {
            votes.push_back({voters[i], branch, columns[i], weights[i]});
        }
    }
}

Ballot Ballot::of(const Ensemble& ensemble, const std::string& function, int64_t count, std::vector<double> base) {
    const bool least = function == "MIN", most = function == "MAX";
    OPENVINO_ASSERT(
        least || most || function == "SUM" || function == "AVERAGE", "unknown aggregate_function ", function);
    OPENVINO_ASSERT(count > 0, "n_targets must be positive");
    const auto targets = static_cast<size_t>(count);
    OPENVINO_ASSERT(base.empty() || base.size() == targets, "base_values needs one value for each target");
    base.resize(targets);

    std::map<std::pair<int64_t, int64_t>, std::set<int64_t>> voters;  // by tree and target
    std::set<int64_t> certain;                                        // targets that get a vote whatever the row
    for (const auto& vote : ensemble.votes) {
        OPENVINO_ASSERT(vote.column >= 0 && vote.column < count, "there is no target ", vote.column);
        auto& leaves = voters[{vote.tree, vote.column}];
        leaves.insert(vote.branch);
        if (leaves.size() == ensemble.leaves.at(vote.tree)) {
            certain.insert(vote.column);
        }
    }
    // Among several targets, the reference gives one without a vote 0, although the spec would add its base value.
    const bool based = targets > 1 && std::any_of(base.begin(), base.end(), [](double value) { return value != 0; });
    const size_t columns = certain.size() < targets && (least || most || based) ? 2 * targets : targets;

    std::vector<double> votes(ensemble.branches * columns);
    for (size_t at = 0; (least || most) && at < votes.size(); ++at) {
        votes[at] = at % columns >= targets ? 0 : least ? FLT_MAX : -FLT_MAX;
    }
    const double share = function == "AVERAGE" ? 1.0 / static_cast<double>(ensemble.forest.trees) : 1;
    for (const auto& vote : ensemble.votes) {
        double* cell = &votes[vote.branch * columns + vote.column];
        *cell = least  ? std::min(*cell, vote.weight)
                : most ? std::max(*cell, vote.weight)
                       : *cell + share * vote.weight;
        if (columns > targets) {
            cell[targets] = least ? -1 : 1;
        }
    }
    const auto aggregate = least ? Aggregate::minimum : most ? Aggregate::maximum : Aggregate::sum;
    return {aggregate, targets, columns, ensemble.forest.by_node(votes, columns), base, targets == 1 ? base[0] : 0};
}

}  // namespace opwright

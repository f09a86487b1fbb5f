// Decision trees in one form, whichever ONNX op they came from: every node makes the same comparison.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace opwright {

// A node as ONNX has it. `yes` and `no` are positions in the same list.
struct Branch {
    enum Mode { leq, lt, gte, gt, eq, neq, member, leaf } mode = leaf;
    int64_t feature = 0, yes = 0, no = 0;
    std::vector<double> values;  // the threshold, or the members
    bool missing_is_yes = false;
};

struct Forest {
    // A row goes on to node `first + !(sign * x[feature] <= threshold)`. So a leaf leads to itself.
    struct Node {
        int32_t feature;
        float sign, threshold;
        int32_t first;
    };
    size_t trees = 0;  // their roots are the first nodes
    std::vector<Node> nodes;
    std::vector<int64_t> origins;  // the Branch that each node stands for, or -1

    // With `rounded`, the features are f64 values that were rounded to f32, as the thresholds then are.
    static Forest of(const std::vector<Branch>& branches, const std::vector<int64_t>& roots, bool rounded);
    size_t depth(size_t tree) const;
    size_t width() const;  // the features that a row must have
    // From `columns` values for each Branch to the same for each node.
    std::vector<double> by_node(const std::vector<double>& values, size_t columns) const;
};

// The attributes of TreeEnsembleRegressor and TreeEnsembleClassifier.
struct ForestAttributes {
    std::map<std::string, std::vector<int64_t>> ints;
    std::map<std::string, std::vector<double>> reals;
    std::vector<std::string> modes;
};

// Those two ops name a node by its tree and its id. Their votes are the attributes that start with `prefix`.
struct Ensemble {
    struct Vote {
        int64_t tree, branch, column;
        double weight;
    };
    Ensemble(ForestAttributes attributes, const std::string& prefix, bool rounded);

    Forest forest;
    size_t branches;
    std::vector<Vote> votes;
    std::map<int64_t, size_t> leaves;  // how many each tree has
};

enum class Aggregate : int32_t { sum, minimum, maximum };

// How the leaves that a row reaches become a regressor's scores.
struct Ballot {
    Aggregate aggregate = Aggregate::sum;
    // Where a target may get no vote and that matters, there are twice as many columns: those of the second half are
    // not zero after a vote.
    size_t targets = 0, columns = 0;
    std::vector<double> votes;  // `columns` for each node
    std::vector<double> base;   // for each target
    double unvoted = 0;

    static Ballot of(const Ensemble& ensemble, const std::string& function, int64_t targets, std::vector<double> base);
};

}  // namespace opwright

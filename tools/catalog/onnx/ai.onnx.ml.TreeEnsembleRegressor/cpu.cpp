// A walk down a tree waits for one load after another, and its branches cannot be predicted. So eight walks go side
// by side, with no branch. A block of rows takes one tree after another, while both stay in the cache.
#include <algorithm>
#include <cmath>

#include "op.hpp"
#include "openvino/core/parallel.hpp"

namespace opwright {
namespace {

using Table = ExtAiOnnxMlTreeEnsembleRegressor::Table;
constexpr size_t kLanes = 8;
constexpr size_t kRows = 256;
constexpr size_t kWalksPerThread = 2048;
constexpr int32_t kShallow = 8;  // below this level, it pays to look whether all walks have ended

// Lane i reads the row at x + i * stride, and goes from at[i] to its leaf.
__attribute__((always_inline)) inline void descend(
    const Forest::Node* nodes, const float* x, size_t stride, int32_t depth, int32_t (&at)[kLanes]) {
    const auto step = [&]() __attribute__((always_inline)) {
        int32_t moved = 0;
#pragma GCC unroll 8
        for (size_t lane = 0; lane < kLanes; ++lane) {
            const auto& node = nodes[at[lane]];
            const int32_t next = node.first + !(node.sign * x[lane * stride + node.feature] <= node.threshold);
            moved |= next ^ at[lane];
            at[lane] = next;
        }
        return moved;
    };
    for (int32_t level = std::min(depth, kShallow); level > 0; --level) {
        step();
    }
    for (int32_t level = kShallow; level < depth && step(); ++level) {
    }
}

// `combine` adds a vote to a total.
template <class Combine>
void count(const Table& table, const float* x, size_t rows, size_t width, float* totals, Combine combine) {
    const size_t columns = table.columns, trees = table.tree_count, whole = rows / kLanes * kLanes;
    const auto* nodes = table.nodes();
    const float* votes = table.votes();
    const auto vote = [&](size_t row, size_t leaf) {
        if (columns == 1) {
            totals[row] = combine(totals[row], votes[leaf]);
            return;
        }
#pragma omp simd
        for (size_t column = 0; column < columns; ++column) {
            totals[row * columns + column] = combine(totals[row * columns + column], votes[leaf * columns + column]);
        }
    };
    int32_t at[kLanes];
    for (size_t tree = 0; tree < trees; ++tree) {
        const auto [root, depth] = table.trees()[tree];
        for (size_t row = 0; row < whole; row += kLanes) {
            std::fill_n(at, kLanes, root);
            descend(nodes, x + row * width, width, depth, at);
#pragma GCC unroll 8
            for (size_t lane = 0; lane < kLanes; ++lane) {
                vote(row + lane, at[lane]);
            }
        }
    }
    // The last few rows each take eight trees at once.
    for (size_t first = 0; first < trees; first += kLanes) {
        for (size_t row = whole; row < rows; ++row) {
            int32_t depth = 0;
            for (size_t lane = 0; lane < kLanes; ++lane) {
                const auto& tree = table.trees()[std::min(first + lane, trees - 1)];
                at[lane] = tree.root;
                depth = std::max(depth, tree.depth);
            }
            descend(nodes, x + row * width, 0, depth, at);
            for (size_t lane = 0; lane < std::min(kLanes, trees - first); ++lane) {
                vote(row, at[lane]);
            }
        }
    }
}

bool evaluate(const ExtAiOnnxMlTreeEnsembleRegressor& op, ov::TensorVector& outputs, const ov::TensorVector& inputs) {
    if (inputs[0].get_element_type() != ov::element::f32) {
        return false;
    }
    const auto& table = op.prepare(outputs, inputs);
    const size_t rows = inputs[0].get_shape()[0], width = inputs[0].get_shape()[1];
    if (rows == 0) {
        return true;
    }
    const auto* x = static_cast<const float*>(inputs[0].data());
    auto* y = static_cast<float*>(outputs[0].data());
    const size_t threads = std::clamp<size_t>(rows * table.tree_count / kWalksPerThread, 1, parallel_get_max_threads());
    ov::parallel_nt(static_cast<int>(threads), [&](int thread, int team) {
        size_t first = 0, last = 0;
        ov::splitter(rows, team, thread, first, last);
        std::vector<float> totals;
        for (; first < last; first += kRows) {
            const size_t block = std::min(kRows, last - first);
            const auto combined = [&](float start, auto combine) {
                totals.assign(block * table.columns, start);
                count(table, x + first * width, block, width, totals.data(), combine);
            };
            if (table.aggregate == Aggregate::minimum) {
                combined(INFINITY, [](float total, float vote) { return vote < total ? vote : total; });
            } else if (table.aggregate == Aggregate::maximum) {
                combined(-INFINITY, [](float total, float vote) { return vote > total ? vote : total; });
            } else {
                combined(0, [](float total, float vote) { return total + vote; });
            }
            op.finish(table, totals.data(), block, y + first * table.targets);
        }
    });
    return true;
}
OPWRIGHT_REGISTER_CPU_KERNEL(ExtAiOnnxMlTreeEnsembleRegressor, evaluate);

}  // namespace
}  // namespace opwright

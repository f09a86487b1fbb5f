// Shape inference, tiling and threading for ops that work along an axis. A line is the elements along that axis.
#pragma once

#include <functional>
#include <initializer_list>
#include <vector>

#include "openvino/core/node.hpp"
#include "openvino/runtime/tensor.hpp"

namespace opwright {

// What an output has a value for: each element, or each line, with the axis kept at size 1 or dropped.
enum class Extent { element, kept, dropped };
enum class Fold { sum, product, maximum, minimum, logsumexp };

// An output's shape. The first input sets it, and the others must broadcast to that one.
ov::PartialShape shape_along(const ov::Node& node, int64_t axis, Extent extent);

// Sets the outputs' shapes, then calls `line` on each line in double, whatever the tensors' types. For references.
using Line = std::function<void(const double* const* inputs, double* const* outputs, size_t length)>;
void map_lines(ov::TensorVector& outputs,
               const ov::TensorVector& inputs,
               int64_t axis,
               const std::vector<Extent>& extents,
               const Line& line);

// An f32 kernel along an axis. Describe its values, then run it: it takes the tensor in tiles that stay in the cache,
// on OpenVINO's threads, and vectorises along the lines or across them as the axis demands.
class LineKernel {
public:
    using Value = size_t;
    // Computes `count` results, each from the operands at the same index.
    using Loop = std::function<void(const float* const* operands, float* results, size_t count)>;

    LineKernel(const ov::TensorVector& inputs, int64_t axis);

    size_t length() const {
        return m_length;
    }
    Value input(size_t port);
    // For each line if all its operands are, and otherwise for each element.
    Value map(std::initializer_list<Value> operands, Loop loop);
    // Sums and products are kept in double. A maximum or a minimum keeps NaN. There is no logsumexp.
    Value reduce(Fold fold, Value operand);
    // Of sum, product or logsumexp. No reduction may read it.
    Value scan(Fold fold, Value operand, bool exclusive, bool reverse);

    // Sets each output's shape, and fills it with its value.
    void run(ov::TensorVector& outputs, std::initializer_list<std::pair<Value, Extent>> results) const;

private:
    struct Step {
        enum { input, map, reduce, scan } kind;
        std::vector<size_t> operands;  // for an input, its port
        bool for_lines = false;
        Loop loop = {};
        Fold fold = Fold::sum;
        bool exclusive = false;
    };
    class Worker;
    Value add(Step step);

    const ov::TensorVector& m_inputs;
    size_t m_axis, m_outer, m_length, m_inner;
    bool m_scans = false, m_reverse = false;
    std::vector<Step> m_steps;
};

}  // namespace opwright

// Stock graphs for the scans and reductions that OpenVINO lacks or gets wrong.
#pragma once

#include <optional>
#include <string>

#include "openvino/core/node.hpp"

namespace opwright {

// The running "product" or "logsumexp" of `x` along the constant `axis`, as a Loop of log2(length) steps.
ov::Output<ov::Node> scan_loop(const std::string& fold,
                               const ov::Output<ov::Node>& x,
                               const ov::Output<ov::Node>& axis,
                               bool exclusive,
                               bool reverse);

struct ScanLoop {
    std::string fold;
    int64_t axis;
    bool exclusive, reverse;
};
// What a Loop computes, if scan_loop made it. The scanned tensor is its third input.
std::optional<ScanLoop> as_scan_loop(const ov::Node& node);

// The CPU plugin's ReduceMax and ReduceMin drop NaN, and stop at the largest finite value.
ov::Output<ov::Node> exact_maximum(const ov::Output<ov::Node>& x, const ov::Output<ov::Node>& axis, bool keep_dims);
ov::Output<ov::Node> exact_minimum(const ov::Output<ov::Node>& x, const ov::Output<ov::Node>& axis, bool keep_dims);

}  // namespace opwright

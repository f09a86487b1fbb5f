#include "openvino/op/erf.hpp"

#include "core/operator_set.hpp"

namespace ov::frontend::onnx::ai_onnx::opset_1 {
ov::OutputVector erf(const Node& node) {
    return {std::make_shared<ov::op::v0::Erf>(node.get_ov_inputs().at(0))};
}

ONNX_OP("Erf", OPSET_SINCE(1), ai_onnx::opset_1::erf);
// ONNX_OP("Det", OPSET_SINCE(1), ai_onnx::opset_1::det);
}  // namespace ov::frontend::onnx::ai_onnx::opset_1

#include "openvino/op/gelu.hpp"

#include "core/operator_set.hpp"

namespace ov::frontend::onnx::com_microsoft::opset_1 {
ov::OutputVector gelu(const Node& node) {
    return {std::make_shared<ov::op::v7::Gelu>(node.get_ov_inputs().at(0))};
}

ONNX_OP("Gelu",
        OPSET_SINCE(1),
        com_microsoft::opset_1::gelu,
        MICROSOFT_DOMAIN);
}  // namespace ov::frontend::onnx::com_microsoft::opset_1

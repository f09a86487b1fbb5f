#pragma once

#include "openvino/frontend/pytorch/node_context.hpp"

namespace ov::frontend::pytorch {
void num_inputs_check(const NodeContext& context, size_t least, size_t most);
Output<Node> get_input_with_floating_type(const NodeContext& context, size_t index);
void align_eltwise_input_types(const NodeContext& context, Output<Node>& first, Output<Node>& second);
}  // namespace ov::frontend::pytorch

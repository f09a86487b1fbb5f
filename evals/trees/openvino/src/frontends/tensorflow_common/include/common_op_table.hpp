#pragma once

#include "openvino/frontend/node_context.hpp"

namespace ov::frontend::tensorflow::op {
#define OP_CONVERTER(op) OutputVector op(const ov::frontend::NodeContext& node)

OP_CONVERTER(translate_roll_op);
}  // namespace ov::frontend::tensorflow::op

#pragma once

#include "openvino/frontend/node_context.hpp"

namespace ov::frontend::tensorflow {
void default_op_checks(const ov::frontend::NodeContext& node, size_t least, const std::vector<std::string>& ops);
void set_node_name(const std::string& name, const std::shared_ptr<Node>& node);
}  // namespace ov::frontend::tensorflow

#pragma once

#include "openvino/core/node.hpp"

template <class Op>
bool evaluate_node(std::shared_ptr<ov::Node> node, ov::TensorVector& outputs, const ov::TensorVector& inputs);

#include "common_op_table.hpp"
#include "openvino/op/power.hpp"

template OutputVector translate_binary_op<v1::Power>(const NodeContext& node);

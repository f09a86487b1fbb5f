#include "common_op_table.hpp"
#include "openvino/op/erf.hpp"

template OutputVector translate_unary_op<v0::Erf>(const NodeContext& node);

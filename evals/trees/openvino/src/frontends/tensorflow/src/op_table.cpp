#include "common_op_table.hpp"
#include "openvino/op/erf.hpp"
#include "openvino/op/power.hpp"

const std::map<std::string, CreatorFunction> get_supported_ops() {
    return {
        {"Erf", CreatorFunction(translate_unary_op<v0::Erf>)},

        {"Pow", CreatorFunction(translate_binary_op<v1::Power>)},

        {"Roll", CreatorFunction(translate_roll_op)},
    };
};

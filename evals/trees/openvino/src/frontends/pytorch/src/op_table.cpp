namespace ov::frontend::pytorch {
namespace op {
#define OP_CONVERTER(op) OutputVector op(const NodeContext& node)

OP_CONVERTER(translate_erf);
}  // namespace op

const std::unordered_map<std::string, CreatorFunction> get_supported_ops_ts() {
    return {
        {"aten::erf", op::translate_erf},
        // {"aten::erfc", op::translate_erfc},
    };
};

const std::unordered_map<std::string, CreatorFunction> get_supported_ops_fx() {
    return {
        {"aten.erf.default", op::translate_erf},
    };
};
}  // namespace ov::frontend::pytorch

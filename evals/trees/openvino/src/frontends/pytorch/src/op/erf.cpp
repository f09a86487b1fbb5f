#include "utils.hpp"

namespace ov::frontend::pytorch::op {
OutputVector translate_erf(const NodeContext& context) {
    num_inputs_check(context, 1, 1);
    return {context.mark_node(std::make_shared<ov::op::v0::Erf>(get_input_with_floating_type(context, 0)))};
}
}  // namespace ov::frontend::pytorch::op

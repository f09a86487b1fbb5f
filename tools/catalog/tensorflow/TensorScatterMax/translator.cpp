// TensorScatterMax is ScatterNDUpdate with a reduction.
#include "openvino/op/scatter_nd_update.hpp"
#include "support/shapes.hpp"
#include "support/tensorflow.hpp"

namespace opwright {
namespace {

using namespace ov::op;
using namespace shapes;

ov::OutputVector translate(const NodeContext& context) {
    const auto policy = context.get_attribute<std::string>("bad_indices_policy", "");
    FRONT_END_OP_CONVERSION_CHECK(policy != "IGNORE", "TensorScatterMax is not enabled for bad_indices_policy IGNORE");
    const auto reduction = v15::ScatterNDUpdate::Reduction::MAX;
    return {make<v15::ScatterNDUpdate>(context.get_input(0), context.get_input(1), context.get_input(2), reduction)};
}

OPWRIGHT_REGISTER_TENSORFLOW_TRANSLATOR("TensorScatterMax", translate, "output");

}  // namespace
}  // namespace opwright

// SoftmaxCrossEntropyWithLogits: the loss of each row, and its gradient. Both inputs broadcast.
#include "openvino/op/broadcast.hpp"
#include "openvino/op/convert_like.hpp"
#include "openvino/op/divide.hpp"
#include "openvino/op/exp.hpp"
#include "openvino/op/log.hpp"
#include "openvino/op/reduce_max.hpp"
#include "openvino/op/reduce_sum.hpp"
#include "support/shapes.hpp"
#include "support/tensorflow.hpp"

namespace opwright {
namespace {

using namespace ov::op;
using namespace shapes;

ov::OutputVector translate(const NodeContext& context) {
    const auto given = context.get_input(0);
    const auto labels = make<v0::Convert>(context.get_input(1), ov::element::f32);
    const auto features =
        make<v3::Broadcast>(make<v0::Convert>(given, ov::element::f32), shape_of(labels), BroadcastType::BIDIRECTIONAL);
    const auto shifted = features - make<v1::ReduceMax>(features, whole(-1), true);
    const auto powers = make<v0::Exp>(shifted), total = make<v1::ReduceSum>(powers, whole(-1), true);
    const auto loss = make<v1::ReduceSum>(labels * (make<v0::Log>(total) - shifted), whole(-1));
    const auto backprop = make<v1::Divide>(powers, total) - labels;
    return {make<v1::ConvertLike>(loss, given), make<v1::ConvertLike>(backprop, given)};
}

OPWRIGHT_REGISTER_TENSORFLOW_TRANSLATOR("SoftmaxCrossEntropyWithLogits", translate, "loss", "backprop");

}  // namespace
}  // namespace opwright

// SparseSoftmaxCrossEntropyWithLogits: the loss of each row, and its gradient.
#include "openvino/op/convert_like.hpp"
#include "openvino/op/divide.hpp"
#include "openvino/op/equal.hpp"
#include "openvino/op/exp.hpp"
#include "openvino/op/log.hpp"
#include "openvino/op/reduce_max.hpp"
#include "openvino/op/reduce_sum.hpp"
#include "openvino/op/select.hpp"
#include "support/shapes.hpp"
#include "support/tensorflow.hpp"

namespace opwright {
namespace {

using namespace ov::op;
using namespace shapes;

ov::OutputVector translate(const NodeContext& context) {
    const auto given = context.get_input(0), features = make<v0::Convert>(given, ov::element::f32);
    const auto labels = column(as_sizes(context.get_input(1)));
    const auto is_label = make<v1::Equal>(labels, count(item(shape_of(features), 1)));
    const auto shifted = features - make<v1::ReduceMax>(features, whole(1), true);
    const auto powers = make<v0::Exp>(shifted), total = make<v1::ReduceSum>(powers, whole(1), true);
    // Select, and not a product: a masked class has a logit of minus infinity.
    const auto losses = make<v1::Select>(is_label, make<v0::Log>(total) - shifted, constant_like(0, features));
    const auto backprop = make<v1::Divide>(powers, total) - make<v0::Convert>(is_label, ov::element::f32);
    return {make<v1::ConvertLike>(make<v1::ReduceSum>(losses, whole(1)), given),
            make<v1::ConvertLike>(backprop, given)};
}

OPWRIGHT_REGISTER_TENSORFLOW_TRANSLATOR("SparseSoftmaxCrossEntropyWithLogits", translate, "loss", "backprop");

}  // namespace
}  // namespace opwright

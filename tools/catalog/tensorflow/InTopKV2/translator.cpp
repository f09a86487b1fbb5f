// InTopKV2: fewer than k classes score above the target. A target out of range or a score that is not finite fails.
#include "openvino/op/equal.hpp"
#include "openvino/op/gather_elements.hpp"
#include "openvino/op/less.hpp"
#include "openvino/op/logical_and.hpp"
#include "openvino/op/reduce_logical_and.hpp"
#include "openvino/op/reduce_sum.hpp"
#include "support/shapes.hpp"
#include "support/tensorflow.hpp"

namespace opwright {
namespace {

using namespace ov::op;
using namespace shapes;

ov::OutputVector translate(const NodeContext& context) {
    const auto scores = context.get_input(0), targets = as_sizes(context.get_input(1));
    const auto last = item(shape_of(scores), 1) - whole(1);
    const auto held = smaller(larger(targets, whole(0)), last);
    const auto own = make<v6::GatherElements>(scores, column(held), 1);
    const auto above = make<v0::Convert>(make<v1::Less>(own, scores), ov::element::i64);
    const auto is_top = make<v1::Less>(make<v1::ReduceSum>(above, whole(1)), as_sizes(context.get_input(2)));
    const auto finite = make<v1::ReduceLogicalAnd>(where_finite(scores), whole(1));
    return {make<v1::LogicalAnd>(make<v1::LogicalAnd>(is_top, finite), make<v1::Equal>(held, targets))};
}

OPWRIGHT_REGISTER_TENSORFLOW_TRANSLATOR("InTopKV2", translate, "precision");

}  // namespace
}  // namespace opwright

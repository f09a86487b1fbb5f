// DiagPart: the input's shape is the result's twice over, so flattened it is a square matrix.
#include "openvino/op/divide.hpp"
#include "openvino/op/reduce_prod.hpp"
#include "support/shapes.hpp"
#include "support/tensorflow.hpp"

namespace opwright {
namespace {

using namespace ov::op;
using namespace shapes;

ov::OutputVector translate(const NodeContext& context) {
    const auto input = context.get_input(0), shape = shape_of(input);
    const auto half = before(shape, make<v1::Divide>(shape_of(shape), whole(2)));
    const auto side = make<v1::ReduceProd>(half, whole(0), true);
    const auto diagonal = make<v8::Gather>(reshaped(input, whole(-1)), count(side) * (side + whole(1)), scalar(0));
    return {reshaped(diagonal, half)};
}

OPWRIGHT_REGISTER_TENSORFLOW_TRANSLATOR("DiagPart", translate, "diagonal");

}  // namespace
}  // namespace opwright

// MatrixDiagPart is MatrixDiagPartV3 on the main diagonal.
#include "support/shapes.hpp"
#include "support/shared.hpp"
#include "support/tensorflow.hpp"

namespace opwright {
namespace {

using namespace shapes;

ov::OutputVector translate(const NodeContext& context) {
    const auto input = context.get_input(0);
    return translate_as("MatrixDiagPartV3", context, {input, scalar(0), constant_like(0, input)});
}

OPWRIGHT_REGISTER_TENSORFLOW_TRANSLATOR("MatrixDiagPart", translate, "diagonal");

}  // namespace
}  // namespace opwright

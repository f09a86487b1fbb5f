// MatrixSetDiag is MatrixSetDiagV3 on the main diagonal.
#include "support/shapes.hpp"
#include "support/shared.hpp"
#include "support/tensorflow.hpp"

namespace opwright {
namespace {

using namespace shapes;

ov::OutputVector translate(const NodeContext& context) {
    return translate_as("MatrixSetDiagV3", context, {context.get_input(0), context.get_input(1), scalar(0)});
}

OPWRIGHT_REGISTER_TENSORFLOW_TRANSLATOR("MatrixSetDiag", translate, "output");

}  // namespace
}  // namespace opwright

// MatrixDiagV2 is MatrixDiagV3 with every diagonal aligned to the left.
#include "support/shared.hpp"
#include "support/tensorflow.hpp"

namespace opwright {
namespace {

ov::OutputVector translate(const NodeContext& context) {
    const ov::OutputVector inputs{
        context.get_input(0), context.get_input(1), context.get_input(2), context.get_input(3), context.get_input(4)};
    return translate_as("MatrixDiagV3", context, inputs, {{"align", std::string("LEFT_LEFT")}});
}

OPWRIGHT_REGISTER_TENSORFLOW_TRANSLATOR("MatrixDiagV2", translate, "output");

}  // namespace
}  // namespace opwright

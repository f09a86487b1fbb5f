// Diag is MatrixDiagV3 of the flattened input, with the input's shape twice over.
#include "support/shapes.hpp"
#include "support/shared.hpp"
#include "support/tensorflow.hpp"

namespace opwright {
namespace {

using namespace shapes;

ov::OutputVector translate(const NodeContext& context) {
    const auto diagonal = context.get_input(0), shape = shape_of(diagonal), inferred = scalar(-1);
    const ov::OutputVector inputs{
        reshaped(diagonal, whole(-1)), scalar(0), inferred, inferred, constant_like(0, diagonal)};
    return {reshaped(translate_as("MatrixDiagV3", context, inputs)[0], joined({shape, shape}))};
}

OPWRIGHT_REGISTER_TENSORFLOW_TRANSLATOR("Diag", translate, "output");

}  // namespace
}  // namespace opwright

// MatrixDiagPartV3: each packed element is gathered from the matrix, or from the padding after it.
#include "support/diagonals.hpp"
#include "support/tensorflow.hpp"

namespace opwright {
namespace {

using namespace ov::op;
using namespace shapes;

ov::OutputVector translate(const NodeContext& context) {
    const auto input = context.get_input(0);
    const Band band(context, context.get_input(1));
    const auto shape = shape_of(input), batch = before(shape, whole(-2));
    const auto rows = item(shape, -2), columns = item(shape, -1), longest = band.longest(rows, columns);

    const auto d = band.high - column(count(band.width()));
    const auto step = count(longest) - band.indent(d, rows, columns);
    const auto cell = (step - smaller(d, whole(0))) * columns + step + larger(d, whole(0));
    const auto inside = Band::between(whole(0), step, Band::length(d, rows, columns) - whole(1));
    const auto places = make<v1::Select>(inside, cell, rows * columns);

    const auto source = flat_and_padded(input, batch, rows * columns, context.get_input(2));
    const auto packed_shape = joined({before(band.width(), band.several), longest});
    return {make<v8::Gather>(source, reshaped(places, packed_shape), scalar(-1))};
}

OPWRIGHT_REGISTER_TENSORFLOW_TRANSLATOR("MatrixDiagPartV3", translate, "diagonal");

}  // namespace
}  // namespace opwright

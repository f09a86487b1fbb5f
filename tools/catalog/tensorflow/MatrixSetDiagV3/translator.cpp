// MatrixSetDiagV3: each cell is gathered from the packed diagonals, or from the input after them.
#include "support/diagonals.hpp"
#include "support/tensorflow.hpp"

namespace opwright {
namespace {

using namespace ov::op;
using namespace shapes;

ov::OutputVector translate(const NodeContext& context) {
    const auto input = context.get_input(0);
    const Band band(context, context.get_input(2));
    const auto shape = shape_of(input), batch = before(shape, whole(-2));
    const auto rows = item(shape, -2), columns = item(shape, -1);
    const auto size = band.width() * band.longest(rows, columns);

    const auto packed = reshaped(context.get_input(1), joined({batch, size}));
    const auto source = joined({packed, reshaped(input, joined({batch, rows * columns}))}, -1);
    const auto unchanged = size + column(count(rows)) * columns + count(columns);
    return {make<v8::Gather>(source, band.places(rows, columns, unchanged), scalar(-1))};
}

OPWRIGHT_REGISTER_TENSORFLOW_TRANSLATOR("MatrixSetDiagV3", translate, "output");

}  // namespace
}  // namespace opwright

// MatrixDiagV3: each cell is gathered from the packed diagonals, or from the padding after them.
#include "support/diagonals.hpp"
#include "support/tensorflow.hpp"

namespace opwright {
namespace {

using namespace ov::op;
using namespace shapes;

ov::OutputVector translate(const NodeContext& context) {
    const auto diagonal = context.get_input(0);
    const Band band(context, context.get_input(1));
    const auto given_rows = as_sizes(context.get_input(2)), given_columns = as_sizes(context.get_input(3));
    const auto longest = item(shape_of(diagonal), -1);

    // A size of -1 is the least that holds the band. If both are, the matrix is square.
    const auto least_rows = longest - smaller(band.high, whole(0)),
               least_columns = longest + larger(band.low, whole(0));
    const auto square = Band::at_most(larger(given_rows, given_columns), whole(-1));
    const auto side = larger(least_rows, least_columns);
    const auto rows = make<v1::Select>(square, side, larger(given_rows, least_rows));
    const auto columns = make<v1::Select>(square, side, larger(given_columns, least_columns));

    const auto batch = before(shape_of(diagonal), whole(-1) - band.several);
    const auto size = band.width() * longest;
    const auto source = flat_and_padded(diagonal, batch, size, context.get_input(4));
    return {make<v8::Gather>(source, band.places(rows, columns, size), scalar(-1))};
}

OPWRIGHT_REGISTER_TENSORFLOW_TRANSLATOR("MatrixDiagV3", translate, "output");

}  // namespace
}  // namespace opwright

// Where TensorFlow's matrix-diagonal ops keep a band's elements. Diagonal d holds the cells with column - row == d.
#pragma once

#include "openvino/op/broadcast.hpp"
#include "openvino/op/less_eq.hpp"
#include "openvino/op/logical_and.hpp"
#include "openvino/op/select.hpp"
#include "support/shapes.hpp"
#include "support/translator.hpp"

namespace opwright::shapes {
namespace {

// The diagonals `low` to `high`. Packed, each is a row, the highest first, padded to the length of the longest.
struct Band {
    Value low, high;
    Value several;  // 1 where the packed form has an axis for the diagonals, else 0
    bool left_above, left_below;

    Band(const NodeContext& context, const Value& k) : low(item(as_sizes(k), 0)), high(item(as_sizes(k), -1)) {
        // It decides a rank, so it must not wait for the value of a k that can only be one number.
        const auto& shape = k.get_partial_shape();
        const bool single = shape.is_static() && ov::shape_size(shape.to_shape()) == 1;
        several = single ? whole(0) : smaller(high - low, whole(1));

        const auto align = context.get_attribute<std::string>("align", "RIGHT_LEFT");
        left_above = align == "LEFT_LEFT" || align == "LEFT_RIGHT";
        left_below = align == "LEFT_LEFT" || align == "RIGHT_LEFT";
        FRONT_END_OP_CONVERSION_CHECK(left_above || left_below || align == "RIGHT_RIGHT", "There is no align ", align);
    }

    Value width() const {
        return high - low + whole(1);
    }

    Value longest(const Value& rows, const Value& columns) const {
        return smaller(rows + smaller(high, whole(0)), columns - larger(low, whole(0)));
    }

    static Value length(const Value& d, const Value& rows, const Value& columns) {
        return smaller(rows + smaller(d, whole(0)), columns - larger(d, whole(0)));
    }

    // The padding before diagonal d in its row.
    Value indent(const Value& d, const Value& rows, const Value& columns) const {
        const auto right = make<ov::op::v1::Select>(at_most(whole(0), d), whole(!left_above), whole(!left_below));
        return right * (longest(rows, columns) - length(d, rows, columns));
    }

    // For each cell of a matrix, its place in the flattened packed form, or else `outside`.
    Value places(const Value& rows, const Value& columns, const Value& outside) const {
        const auto row = column(count(rows)), col = count(columns), d = col - row;
        const auto place = (high - d) * longest(rows, columns) + indent(d, rows, columns) + smaller(row, col);
        return make<ov::op::v1::Select>(between(low, d, high), place, outside);
    }

    static Value at_most(const Value& a, const Value& b) {
        return make<ov::op::v1::LessEqual>(a, b);
    }

    static Value between(const Value& first, const Value& x, const Value& last) {
        return make<ov::op::v1::LogicalAnd>(at_most(first, x), at_most(x, last));
    }
};

// Each item of the `batch` flattened to `size` elements, with `padding` after them. Gather, unlike Select, then moves
// values of any type unchanged.
inline Value flat_and_padded(const Value& x, const Value& batch, const Value& size, const Value& padding) {
    const auto last = make<ov::op::v3::Broadcast>(padding, joined({batch, whole(1)}));
    return joined({reshaped(x, joined({batch, size})), last}, -1);
}

}  // namespace
}  // namespace opwright::shapes

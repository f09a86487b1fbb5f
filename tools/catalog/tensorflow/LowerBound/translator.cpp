// LowerBound is SearchSorted.
#include "openvino/op/search_sorted.hpp"
#include "support/shapes.hpp"
#include "support/tensorflow.hpp"

namespace opwright {
namespace {

using namespace ov::op;
using namespace shapes;

ov::OutputVector translate(const NodeContext& context) {
    const auto type = context.get_attribute<ov::element::Type>("out_type", ov::element::i32);
    return {make<v15::SearchSorted>(context.get_input(0), context.get_input(1), false, type)};
}

OPWRIGHT_REGISTER_TENSORFLOW_TRANSLATOR("LowerBound", translate, "output");

}  // namespace
}  // namespace opwright

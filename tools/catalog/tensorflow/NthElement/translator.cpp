// NthElement: the last of the n + 1 smallest elements, or of the largest.
#include "openvino/op/topk.hpp"
#include "support/shapes.hpp"
#include "support/tensorflow.hpp"

namespace opwright {
namespace {

using namespace ov::op;
using namespace shapes;

ov::OutputVector translate(const NodeContext& context) {
    const auto mode = context.get_attribute<bool>("reverse", false) ? v11::TopK::Mode::MAX : v11::TopK::Mode::MIN;
    const auto n = make<v0::Convert>(context.get_input(1), ov::element::i64);
    const auto best =
        std::make_shared<v11::TopK>(context.get_input(0), n + scalar(1), -1, mode, v11::TopK::SortType::SORT_VALUES);
    return {make<v8::Gather>(best->output(0), n, scalar(-1))};
}

OPWRIGHT_REGISTER_TENSORFLOW_TRANSLATOR("NthElement", translate, "values");

}  // namespace
}  // namespace opwright

// Each element is compared with every category. A graph cannot fail, so an unknown one gives zeros even with zeros=0.
#include <algorithm>
#include <numeric>
#include <set>
#include <string>
#include <vector>

#include "openvino/frontend/exception.hpp"
#include "openvino/op/add.hpp"
#include "openvino/op/bitwise_xor.hpp"
#include "openvino/op/ceiling.hpp"
#include "openvino/op/concat.hpp"
#include "openvino/op/convert.hpp"
#include "openvino/op/equal.hpp"
#include "openvino/op/floor.hpp"
#include "openvino/op/gather.hpp"
#include "openvino/op/less.hpp"
#include "openvino/op/reduce_logical_and.hpp"
#include "openvino/op/select.hpp"
#include "openvino/op/string_tensor_unpack.hpp"
#include "openvino/op/subtract.hpp"
#include "openvino/op/unsqueeze.hpp"
#include "support/graphs.hpp"

namespace opwright {
namespace {
using namespace ov::op;

template <typename T>
Value list_of(const std::vector<T>& values) {
    return v0::Constant::create(ov::element::from<T>(), ov::Shape{values.size()}, values);
}

Value integer(int32_t value) {
    return v0::Constant::create(ov::element::i32, ov::Shape{}, {value});
}
Value real(float value) {
    return v0::Constant::create(ov::element::f32, ov::Shape{}, {value});
}
Value as_column(const Value& x) {
    return make<v0::Unsqueeze>(x, integer(-1));
}

// [..., categories]: whether each string is each category. Both are cut or padded to one byte more than the longest.
Value match_strings(const Value& x, const std::vector<std::string>& categories) {
    constexpr int32_t padding = 256;
    size_t width = 1;
    for (const auto& category : categories) {
        width = std::max(width, category.size() + 1);
    }
    std::vector<int32_t> rows(categories.size() * width, padding), counting(width);
    for (size_t i = 0; i < categories.size(); ++i) {
        for (size_t j = 0; j < categories[i].size(); ++j) {
            rows[i * width + j] = static_cast<uint8_t>(categories[i][j]);
        }
    }
    std::iota(counting.begin(), counting.end(), 0);
    const auto parts = std::make_shared<v15::StringTensorUnpack>(x);
    const auto begins = as_column(parts->output(0));
    const auto lengths = make<v1::Subtract>(as_column(parts->output(1)), begins);
    // The last symbol is the padding.
    const auto symbols = make<v0::Concat>(
        ov::OutputVector{make<v0::Convert>(parts->output(2), ov::element::i32), list_of(std::vector<int32_t>{padding})},
        0);
    const auto offsets = list_of(counting);
    const auto positions =
        make<v1::Select>(make<v1::Less>(offsets, lengths), make<v1::Add>(begins, offsets), integer(-1));
    const auto bytes = make<v0::Unsqueeze>(make<v8::Gather>(symbols, positions, integer(0)), integer(-2));
    const auto same =
        make<v1::Equal>(bytes, v0::Constant::create(ov::element::i32, ov::Shape{categories.size(), width}, rows));
    return make<v1::ReduceLogicalAnd>(same, integer(-1), false);
}

Value match_numbers(const Value& x, const std::vector<int64_t>& categories) {
    const bool integral = x.get_element_type().is_static() && x.get_element_type().is_integral_number();
    const int64_t limit = int64_t{1} << (integral ? 31 : 24);
    for (const auto category : categories) {
        FRONT_END_OP_CONVERSION_CHECK(
            -limit <= category && category < limit, "OneHotEncoder: category ", category, " is too large");
    }
    if (integral) {
        // Equal may compute in f32, where large integers collide. Their difference in bits does not.
        const auto wanted = list_of(std::vector<int32_t>(categories.begin(), categories.end()));
        return make<v1::Equal>(make<v13::BitwiseXor>(as_column(make<v0::Convert>(x, ov::element::i32)), wanted),
                               integer(0));
    }
    // The cast to an integer rounds towards zero. In f32, NaN and infinity match nothing.
    const auto value = make<v0::Convert>(x, ov::element::f32);
    const auto whole =
        make<v1::Select>(make<v1::Less>(value, real(0.0f)), make<v0::Ceiling>(value), make<v0::Floor>(value));
    return make<v1::Equal>(as_column(whole), list_of(std::vector<float>(categories.begin(), categories.end())));
}

// 1 for each hit. A category that is listed twice counts at its last place.
template <typename T>
Value encode(const Value& hits, const std::vector<T>& categories) {
    std::set<T> seen;
    std::vector<float> ones(categories.size());
    for (size_t i = categories.size(); i-- > 0;) {
        ones[i] = seen.insert(categories[i]).second ? 1.0f : 0.0f;
    }
    return make<v1::Select>(hits, list_of(ones), real(0.0f));
}

ov::OutputVector translate(const NodeContext& context) {
    const auto x = context.get_input(0);
    const auto numbers = context.get_attribute<std::vector<int64_t>>("cats_int64s", {});
    const auto strings = context.get_attribute<std::vector<std::string>>("cats_strings", {});
    FRONT_END_OP_CONVERSION_CHECK(numbers.empty() != strings.empty(),
                                  "OneHotEncoder needs exactly one of cats_int64s and cats_strings");
    if (!strings.empty()) {
        check_type(context, x, {ov::element::string});
        return {encode(match_strings(x, strings), strings)};
    }
    check_type(context, x, {ov::element::f32, ov::element::f64, ov::element::i32, ov::element::i64});
    return {encode(match_numbers(x, numbers), numbers)};
}
OPWRIGHT_REGISTER_TRANSLATOR("OneHotEncoder", "ai.onnx.ml", translate);
}  // namespace
}  // namespace opwright

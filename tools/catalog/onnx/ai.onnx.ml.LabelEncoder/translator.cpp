// Each element is compared with every key, and the position of its match picks the value. Position 0 is the default.
#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <string>
#include <vector>

#include "openvino/frontend/exception.hpp"
#include "openvino/frontend/onnx/decoder.hpp"
#include "openvino/op/add.hpp"
#include "openvino/op/bitwise_xor.hpp"
#include "openvino/op/concat.hpp"
#include "openvino/op/convert.hpp"
#include "openvino/op/equal.hpp"
#include "openvino/op/gather.hpp"
#include "openvino/op/less.hpp"
#include "openvino/op/range.hpp"
#include "openvino/op/reduce_logical_and.hpp"
#include "openvino/op/reduce_max.hpp"
#include "openvino/op/reshape.hpp"
#include "openvino/op/select.hpp"
#include "openvino/op/shape_of.hpp"
#include "openvino/op/string_tensor_pack.hpp"
#include "openvino/op/string_tensor_unpack.hpp"
#include "openvino/op/subtract.hpp"
#include "openvino/op/unsqueeze.hpp"
#include "support/graphs.hpp"

namespace opwright {
namespace {
using namespace ov::op;
using Table = std::shared_ptr<v0::Constant>;
using Strings = std::vector<std::string>;

template <typename T>
Table list_of(const std::vector<T>& values, ov::element::Type type = ov::element::from<T>()) {
    return std::make_shared<v0::Constant>(type, ov::Shape{values.size()}, values);
}

Value integer(int32_t value) {
    return v0::Constant::create(ov::element::i32, ov::Shape{}, {value});
}
Value look_up(const Value& table, const Value& positions) {
    return make<v8::Gather>(table, positions, integer(0));
}
Value as_column(const Value& x) {
    return make<v0::Unsqueeze>(x, integer(-1));
}
size_t size_of(const Table& table) {
    return ov::shape_size(table->get_shape());
}

template <typename T>
std::vector<T> counting(size_t count, T first) {
    std::vector<T> values(count);
    std::iota(values.begin(), values.end(), first);
    return values;
}

// The CPU plugin holds an i64 in an i32.
std::vector<int32_t> narrowed(const std::vector<int64_t>& values) {
    std::vector<int32_t> result;
    for (const auto value : values) {
        result.push_back(static_cast<int32_t>(value));
        FRONT_END_OP_CONVERSION_CHECK(result.back() == value, "LabelEncoder: ", value, " does not fit in 32 bits");
    }
    return result;
}

Table tensor_attribute(const NodeContext& context, const std::string& name) {
    namespace onnx = ov::frontend::onnx;
    const auto decoder = context.get_attribute_as_any(name).as<std::shared_ptr<onnx::DecoderBase>>();
    const auto& info = std::static_pointer_cast<onnx::DecoderBaseTensor>(decoder)->get_tensor_info();
    const auto type = info.m_element_type;
    FRONT_END_OP_CONVERSION_CHECK(!info.m_external_location, "cannot read ", name);
    if (type == ov::element::string) {
        return list_of(info.m_tensor_data_any.as<Strings>(), type);
    }
    // Unless the data is raw, ONNX widens each element of a small type to 32 bits, and a u32 to 64.
    const size_t stride = info.m_is_raw ? type.size() : type == ov::element::u32 ? 8 : std::max<size_t>(type.size(), 4);
    ov::Tensor tensor(type, ov::Shape{ov::shape_size(info.m_partial_shape.to_shape())});
    for (size_t i = 0; i < tensor.get_size(); ++i) {
        std::copy_n(
            info.m_tensor_data + i * stride, type.size(), static_cast<uint8_t*>(tensor.data()) + i * type.size());
    }
    return std::make_shared<v0::Constant>(tensor);
}

// The keys or the values, from whichever attribute holds them.
Table read_table(const NodeContext& context, const std::string& name) {
    if (context.has_attribute(name + "_strings")) {
        return list_of(context.get_attribute<Strings>(name + "_strings"), ov::element::string);
    }
    if (context.has_attribute(name + "_int64s")) {
        return list_of(context.get_attribute<std::vector<int64_t>>(name + "_int64s"));
    }
    if (context.has_attribute(name + "_floats")) {
        // The frontend may hand a FLOATS attribute over as doubles.
        const auto any = context.get_attribute_as_any(name + "_floats");
        if (any.is<std::vector<double>>()) {
            const auto& wide = any.as<std::vector<double>>();
            return list_of(std::vector<float>(wide.begin(), wide.end()));
        }
        return list_of(context.get_attribute<std::vector<float>>(name + "_floats"));
    }
    FRONT_END_OP_CONVERSION_CHECK(context.has_attribute(name + "_tensor"), "LabelEncoder has no ", name);
    return tensor_attribute(context, name + "_tensor");
}

// [..., keys]: whether each string is each key. Both are cut or padded to one byte more than the longest key.
Value match_strings(const Value& x, const Strings& keys) {
    constexpr int32_t padding = 256;
    size_t width = 1;
    for (const auto& key : keys) {
        width = std::max(width, key.size() + 1);
    }
    std::vector<int32_t> rows(keys.size() * width, padding);
    for (size_t i = 0; i < keys.size(); ++i) {
        for (size_t j = 0; j < keys[i].size(); ++j) {
            rows[i * width + j] = static_cast<uint8_t>(keys[i][j]);
        }
    }
    const auto parts = std::make_shared<v15::StringTensorUnpack>(x);
    const auto begins = as_column(parts->output(0));
    const auto lengths = make<v1::Subtract>(as_column(parts->output(1)), begins);
    // One more symbol, so that there is something to gather from when all strings are empty.
    const auto symbols = make<v0::Concat>(
        ov::OutputVector{make<v0::Convert>(parts->output(2), ov::element::i32), list_of(std::vector<int32_t>{padding})},
        0);
    const auto offsets = list_of(counting<int32_t>(width, 0));
    const auto inside = make<v1::Less>(offsets, lengths);
    const auto positions = make<v1::Select>(inside, make<v1::Add>(begins, offsets), integer(-1));
    const auto bytes = make<v0::Unsqueeze>(look_up(symbols, positions), integer(-2));
    const auto same =
        make<v1::Equal>(bytes, v0::Constant::create(ov::element::i32, ov::Shape{keys.size(), width}, rows));
    return make<v1::ReduceLogicalAnd>(same, integer(-1), false);
}

Value match_reals(const Value& x, const std::vector<double>& keys) {
    std::vector<float> narrow, is_nan;
    std::map<float, double> seen;
    for (const double key : keys) {
        narrow.push_back(static_cast<float>(key));
        is_nan.push_back(std::isnan(key) ? 1.0f : 0.0f);
        FRONT_END_OP_CONVERSION_CHECK(std::isnan(key) || seen.emplace(narrow.back(), key).first->second == key,
                                      "LabelEncoder: two keys are the same in f32");
    }
    const auto column = as_column(make<v0::Convert>(x, ov::element::f32));
    const auto same = make<v1::Equal>(column, list_of(narrow));
    if (std::count(is_nan.begin(), is_nan.end(), 1.0f) == 0) {
        return same;
    }
    return make<v1::Select>(where_nan(column), list_of(is_nan, ov::element::boolean), same);
}

// Equal may compute in f32, where large integers collide. Their difference in bits does not.
Value match_integers(const Value& x, const std::vector<int64_t>& keys) {
    const auto column = as_column(make<v0::Convert>(x, ov::element::i32));
    return make<v1::Equal>(make<v13::BitwiseXor>(column, list_of(narrowed(keys))), integer(0));
}

// The last key that each element matches, counted from 1, or else 0.
Value find(const Value& x, const Table& keys) {
    const auto type = keys->get_element_type();
    const auto hits = type == ov::element::string ? match_strings(x, keys->get_vector<std::string>())
                      : type.is_real()            ? match_reals(x, keys->cast_vector<double>())
                                                  : match_integers(x, keys->cast_vector<int64_t>());
    const auto positions = make<v1::Select>(hits, list_of(counting<int32_t>(size_of(keys), 1)), integer(0));
    return make<v1::ReduceMax>(positions, integer(-1), false);
}

template <typename T>
std::vector<T> prepend(const T& first, std::vector<T> rest) {
    rest.insert(rest.begin(), first);
    return rest;
}

// StringTensorPack needs ascending offsets, so each result gets a slot of its own, as wide as the longest string.
Value pick_strings(const Strings& table, const Value& positions) {
    size_t width = 1;
    std::vector<int32_t> lengths;
    for (const auto& text : table) {
        width = std::max(width, text.size());
        lengths.push_back(static_cast<int32_t>(text.size()));
    }
    std::vector<uint8_t> rows(table.size() * width, 0);
    for (size_t i = 0; i < table.size(); ++i) {
        std::copy(table[i].begin(), table[i].end(), rows.data() + i * width);
    }
    const auto slots = look_up(v0::Constant::create(ov::element::u8, ov::Shape{table.size(), width}, rows), positions);
    const auto symbols = make<v1::Reshape>(slots, list_of(std::vector<int32_t>{-1}), false);
    const auto total = look_up(make<v3::ShapeOf>(symbols, ov::element::i32), integer(0));
    const auto starts = make<v4::Range>(integer(0), total, integer(static_cast<int32_t>(width)), ov::element::i32);
    const auto begins = make<v1::Reshape>(starts, make<v3::ShapeOf>(positions), false);
    return make<v15::StringTensorPack>(begins, make<v1::Add>(begins, look_up(list_of(lengths), positions)), symbols);
}

Value pick(const NodeContext& context, const Table& values, const Value& positions) {
    const auto type = values->get_element_type();
    const auto given = context.has_attribute("default_tensor") ? tensor_attribute(context, "default_tensor") : Table{};
    FRONT_END_OP_CONVERSION_CHECK(!given || (given->get_element_type() == type && size_of(given) == 1),
                                  "LabelEncoder: default_tensor must be one element of the type of the values");
    if (type == ov::element::string) {
        const auto other = given ? given->get_vector<std::string>()[0]
                                 : context.get_attribute<std::string>("default_string", "_Unused");
        return pick_strings(prepend(other, values->get_vector<std::string>()), positions);
    }
    if (type.is_real()) {
        const double other =
            given ? given->cast_vector<double>()[0] : context.get_attribute<float>("default_float", -0.0f);
        const auto table = prepend(other, values->cast_vector<double>());
        return look_up(
            type == ov::element::f64 ? list_of(table) : list_of(std::vector<float>(table.begin(), table.end()), type),
            positions);
    }
    const int64_t other =
        given ? given->cast_vector<int64_t>()[0] : context.get_attribute<int64_t>("default_int64", -1);
    return make<v0::Convert>(look_up(list_of(narrowed(prepend(other, values->cast_vector<int64_t>()))), positions),
                             type);
}

ov::OutputVector translate(const NodeContext& context) {
    const auto x = context.get_input(0);
    Table keys, values;
    if (context.has_attribute("classes_strings")) {
        // Version 1 maps a class to its position, or back.
        FRONT_END_OP_CONVERSION_CHECK(x.get_element_type().is_static(), "LabelEncoder-1 needs the type of X");
        keys = read_table(context, "classes");
        values = list_of(counting<int64_t>(size_of(keys), 0));
        if (x.get_element_type() != ov::element::string) {
            std::swap(keys, values);
        }
    } else {
        keys = read_table(context, "keys");
        values = read_table(context, "values");
    }
    check_type(context, x, {keys->get_element_type()});
    FRONT_END_OP_CONVERSION_CHECK(size_of(keys) == size_of(values), "LabelEncoder: keys and values differ in length");
    FRONT_END_OP_CONVERSION_CHECK(size_of(keys) > 0 && size_of(keys) < (size_t{1} << 24),
                                  "LabelEncoder needs 1 to 2^24 - 1 keys");
    return {pick(context, values, find(x, keys))};
}
OPWRIGHT_REGISTER_TRANSLATOR("LabelEncoder", "ai.onnx.ml", translate);
}  // namespace
}  // namespace opwright

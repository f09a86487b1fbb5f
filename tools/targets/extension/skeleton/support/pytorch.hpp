// How a translator joins the PyTorch frontend. It sees tensors as inputs and the other arguments as attributes,
// however the model was captured, and whatever types the caller mixed.
#pragma once

#include <optional>
#include <sstream>

#include "openvino/frontend/extension/conversion.hpp"
#include "openvino/op/convert.hpp"
#include "openvino/op/convert_like.hpp"
#include "openvino/op/convert_promote_types.hpp"
#include "support/shared.hpp"

namespace opwright {
namespace {
namespace pytorch {

enum class Operands {
    as_given,
    promoted,  // to one type, by PyTorch's rules
    real,      // the same, and integers become f32
};

struct Argument {
    std::string type, name;
    bool keyword_only;
};

// From "Tensor self, int dim, *, ScalarType? dtype".
inline std::vector<Argument> arguments_of(const std::string& signature) {
    std::vector<Argument> arguments;
    std::istringstream items(signature);
    bool keyword_only = false;
    for (std::string item, type, name; std::getline(items, item, ',');) {
        std::istringstream(item) >> type >> name;
        keyword_only |= type == "*";
        if (type != "*") {
            arguments.push_back({type.substr(0, type.find('?')), name, keyword_only});
        }
    }
    return arguments;
}

inline std::shared_ptr<ov::op::v0::Constant> as_constant(const ov::Output<ov::Node>& value) {
    return ov::as_type_ptr<ov::op::v0::Constant>(value.get_node_shared_ptr());
}

inline ov::element::Type element_type(int64_t code) {
    using namespace ov::element;
    static const std::map<int64_t, Type> types{
        {0, u8}, {1, i8}, {2, i16}, {3, i32}, {4, i64}, {5, f16}, {6, f32}, {7, f64}, {11, boolean}, {15, bf16}};
    FRONT_END_OP_CONVERSION_CHECK(types.count(code), "PyTorch's type ", code, " is not enabled");
    return types.at(code);
}

inline ov::Any attribute(const NodeContext& context, const Argument& argument, const ov::Output<ov::Node>& value) {
    const auto constant = as_constant(value);
    FRONT_END_OP_CONVERSION_CHECK(constant, context.get_op_type(), " needs a constant as its ", argument.name);
    if (argument.type.find('[') != std::string::npos) {
        return constant->cast_vector<int64_t>();
    }
    if (argument.type == "Scalar" || argument.type == "float") {
        return constant->cast_vector<float>().at(0);
    }
    return constant->cast_vector<int64_t>().at(0);
}

// A Python number never widens a tensor of its own kind, though tracing makes an f64 or i64 constant of it.
inline void promote(ov::OutputVector& inputs, Operands operands) {
    using namespace ov::op;
    const auto join = [](const ov::Output<ov::Node>& a, const ov::Output<ov::Node>& b) {
        return std::make_shared<v14::ConvertPromoteTypes>(a, b, true, true)->output(0);
    };
    std::optional<ov::Output<ov::Node>> common;
    bool real = operands == Operands::real;
    for (const auto& input : inputs) {
        if (as_constant(input) && input.get_shape().empty() && inputs.size() > 1) {
            real |= input.get_element_type().is_real();
        } else {
            common = common ? join(*common, input) : input;
        }
    }
    common = common.value_or(inputs[0]);
    if (real && !common->get_element_type().is_real()) {
        common = join(*common, v0::Constant::create(ov::element::f32, {}, {0}));
    }
    for (auto& input : inputs) {
        if (input.get_element_type().is_dynamic() || input.get_element_type() != common->get_element_type()) {
            input = std::make_shared<v1::ConvertLike>(input, *common);
        }
    }
}

inline AdaptedContext adapted(const NodeContext& context, const std::vector<Argument>& arguments, Operands operands) {
    FRONT_END_OP_CONVERSION_CHECK(context.get_input_size() <= arguments.size(),
                                  context.get_op_type(),
                                  " has more arguments than this library knows. For out=, use the workspace's "
                                  "convert_model.");
    ov::OutputVector inputs;
    Attributes attributes;
    ov::element::Type dtype;
    for (int index = 0; index < static_cast<int>(arguments.size()); ++index) {
        const auto& argument = arguments[index];
        // An exported program passes what is keyword-only by its name.
        const bool by_name = argument.keyword_only && context.has_attribute(argument.name);
        if (!by_name && context.input_is_none(index)) {
            continue;
        }
        const auto value = [&] { return by_name ? context.get_input(argument.name) : context.get_input(index); };
        if (argument.type == "Tensor") {
            inputs.push_back(value());
        } else if (argument.type == "str") {
            attributes[argument.name] =
                by_name ? context.get_attribute_as_any(argument.name) : context.get_values_from_const_input(index);
        } else if (argument.type == "ScalarType") {
            dtype = by_name ? context.get_attribute<ov::element::Type>(argument.name)
                            : element_type(attribute(context, argument, value()).as<int64_t>());
        } else {
            attributes[argument.name] = attribute(context, argument, value());
        }
    }
    if (dtype.is_static()) {  // it converts the input, and not the result
        inputs.at(0) = std::make_shared<ov::op::v0::Convert>(inputs.at(0), dtype);
        attributes["dtype"] = dtype;
    }
    if (operands != Operands::as_given) {
        promote(inputs, operands);
    }
    return {context, inputs, attributes};
}

// The frontend looks for an exported overload's own key first, so a built-in is replaced only if those are taken too.
// As an ONNX op of the domain "aten", the translator gives a fusion the same graph to match.
inline bool register_translator(const std::string& name,
                                const std::vector<std::string>& overloads,
                                const std::string& signature,
                                Operands operands,
                                const ov::frontend::CreatorFunction& translate) {
    const ov::frontend::CreatorFunction adapter = [=, arguments = arguments_of(signature)](const NodeContext& context) {
        return translate(adapted(context, arguments, operands));
    };
    std::vector<ov::Extension::Ptr> extensions{onnx_extension(name, "aten", translate)};
    extensions.push_back(std::make_shared<ov::frontend::ConversionExtension>("aten::" + name, adapter));
    for (const auto& overload : overloads) {
        extensions.push_back(
            std::make_shared<ov::frontend::ConversionExtension>("aten." + name + "." + overload, adapter));
    }
    return register_frontend("aten::" + name, extensions, translate);
}

}  // namespace pytorch
}  // namespace
}  // namespace opwright

// `signature` is the schema's arguments without their defaults. The overloads' names follow `translate`.
#define OPWRIGHT_REGISTER_PYTORCH_TRANSLATOR(name, signature, operands, translate, ...)                  \
    [[maybe_unused]] static const bool translator_registered = ::opwright::pytorch::register_translator( \
        name, {__VA_ARGS__}, signature, ::opwright::pytorch::Operands::operands, translate)

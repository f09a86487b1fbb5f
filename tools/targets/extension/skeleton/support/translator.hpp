// How a translator joins the library, and what most translators need.
#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "openvino/core/extension.hpp"
#include "openvino/frontend/node_context.hpp"
#include "openvino/op/constant.hpp"

namespace opwright {

using ov::frontend::NodeContext;

// `op` is spelled as in the manifest. `extensions` make the frontends call `translate`.
bool register_frontend(const std::string& op,
                       std::vector<ov::Extension::Ptr> extensions,
                       ov::frontend::CreatorFunction translate);

// Null unless this library translates `op`.
const ov::frontend::CreatorFunction* find_translator(const std::string& op);

ov::Extension::Ptr onnx_extension(const std::string& op, const std::string& domain, ov::frontend::CreatorFunction translate);

bool register_translator(const std::string& op, const std::string& domain, ov::frontend::CreatorFunction translate);

// Stops the conversion unless `value` has one of `types`. A type that is not known yet passes.
void check_type(const NodeContext& context, const ov::Output<ov::Node>& value, std::initializer_list<ov::element::Type> types);

// False for an optional input that the node leaves out, also in the middle of its inputs.
bool has_input(const NodeContext& context, size_t index);

// A scalar that takes the element type of `like`, even when that type is settled only later.
ov::Output<ov::Node> constant_like(float value, const ov::Output<ov::Node>& like);

// Use these for v10::IsNaN, IsFinite and IsInf. On a CPU without AVX-512 those overwrite their operand, and so spoil
// every later op of the same fused kernel that reads it.
ov::Output<ov::Node> where_nan(const ov::Output<ov::Node>& x);
ov::Output<ov::Node> where_finite(const ov::Output<ov::Node>& x);
ov::Output<ov::Node> where_infinite(const ov::Output<ov::Node>& x, bool negative, bool positive);

// `result`, except NaN wherever `operand` is NaN. The CPU plugin's Relu, Exp, Maximum, Minimum and Clamp lose it.
ov::Output<ov::Node> keep_nan(const ov::Output<ov::Node>& result, const ov::Output<ov::Node>& operand);

// The int8 or uint8 input at `index` in f32. Its scale and its optional zero point are the next two inputs.
ov::Output<ov::Node> dequantized(const NodeContext& context, int index);

// `real` rounded and saturated, by the scale at `index` and the optional zero point after it. It takes the first type
// that is known among the inputs at `typed`.
ov::Output<ov::Node> quantized(const NodeContext& context,
                               const ov::Output<ov::Node>& real,
                               int index,
                               std::initializer_list<int> typed);

// Gelu with its digits kept far below zero, where the stock op has only an absolute error of 1e-6.
ov::Output<ov::Node> accurate_gelu(const ov::Output<ov::Node>& x);

}  // namespace opwright

// `translate` is an ov::OutputVector(const NodeContext&). It serves every opset version of the op.
#define OPWRIGHT_REGISTER_TRANSLATOR(op, domain, translate) \
    [[maybe_unused]] static const bool translator_registered = ::opwright::register_translator(op, domain, translate)

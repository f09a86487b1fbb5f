// The library's entry points, and what op.hpp and translator.hpp declare. Each op's files add themselves to the
// registry when the library loads.
#include "openvino/core/extension.hpp"

#include <algorithm>
#include <atomic>
#include <map>

#include "openvino/frontend/onnx/extension/conversion.hpp"
#include "openvino/op/add.hpp"
#include "openvino/op/clamp.hpp"
#include "openvino/op/convert.hpp"
#include "openvino/op/convert_like.hpp"
#include "openvino/op/divide.hpp"
#include "openvino/op/equal.hpp"
#include "openvino/op/exp.hpp"
#include "openvino/op/gelu.hpp"
#include "openvino/op/less.hpp"
#include "openvino/op/logical_and.hpp"
#include "openvino/op/logical_or.hpp"
#include "openvino/op/multiply.hpp"
#include "openvino/op/not_equal.hpp"
#include "openvino/op/reshape.hpp"
#include "openvino/op/round.hpp"
#include "openvino/op/select.hpp"
#include "openvino/op/subtract.hpp"
#include "openvino/pass/manager.hpp"
#include "support/fusion.hpp"
#include "support/op.hpp"
#include "support/translator.hpp"

namespace opwright {
namespace {

struct Registry {
    std::vector<ov::Extension::Ptr> extensions;
    std::map<std::string, ov::frontend::CreatorFunction> translators;
    std::map<const ov::DiscreteTypeInfo*, CpuKernel> kernels;
    std::multimap<std::string, FusionFactory> fusions;
    std::string names;
    std::atomic<size_t> kernel_calls{0};

    bool note(const std::string& kind, const std::string& name) {
        names += kind + " " + name + "\n";
        return true;
    }
};

Registry& registry() {
    static Registry instance;
    return instance;
}

}  // namespace

bool register_op(const ov::DiscreteTypeInfo& type, ov::Extension::Ptr extension) {
    registry().extensions.push_back(std::move(extension));
    return registry().note("core", type.name);
}

bool register_frontend(const std::string& op,
                       std::vector<ov::Extension::Ptr> extensions,
                       ov::frontend::CreatorFunction translate) {
    registry().extensions.insert(registry().extensions.end(), extensions.begin(), extensions.end());
    registry().translators[op] = std::move(translate);
    return registry().note("frontend", op);
}

const ov::frontend::CreatorFunction* find_translator(const std::string& op) {
    const auto found = registry().translators.find(op);
    return found == registry().translators.end() ? nullptr : &found->second;
}

ov::Extension::Ptr onnx_extension(const std::string& op,
                                  const std::string& domain,
                                  ov::frontend::CreatorFunction translate) {
    return std::make_shared<ov::frontend::onnx::ConversionExtension>(op, domain, translate);
}

bool register_translator(const std::string& op, const std::string& domain, ov::frontend::CreatorFunction translate) {
    return register_frontend(
        domain.empty() ? op : domain + "." + op, {onnx_extension(op, domain, translate)}, translate);
}

bool register_cpu_kernel(const ov::DiscreteTypeInfo& type, CpuKernel kernel) {
    registry().kernels[&type] = std::move(kernel);
    return registry().note("cpu", type.name);
}

bool register_fusion(const ov::DiscreteTypeInfo& type, FusionFactory factory) {
    registry().fusions.emplace(type.name, std::move(factory));
    return registry().note("fusion", type.name);
}

bool KernelOp::visit_ranks(ov::AttributeVisitor& visitor) const {
    std::vector<int64_t> ranks;
    for (size_t port = 0; port < get_input_size(); ++port) {
        const auto rank = get_input_partial_shape(port).rank();
        ranks.push_back(rank.is_static() ? rank.get_length() : -1);
    }
    visitor.on_attribute("input_ranks", ranks);
    int64_t highest = ranks.empty() ? 0 : *std::max_element(ranks.begin(), ranks.end());
    for (const auto& output : outputs()) {
        const auto rank = output.get_partial_shape().rank();
        highest = std::max(highest, rank.is_static() ? rank.get_length() : 0);
    }
    visitor.on_attribute("highest_rank", highest);  // a GPU kernel refuses more dimensions than it is shown
    return true;
}

bool KernelOp::evaluate(ov::TensorVector& outputs, const ov::TensorVector& inputs) const {
    const auto kernel = registry().kernels.find(&get_type_info());
    if (kernel != registry().kernels.end() && kernel->second(*this, outputs, inputs)) {
        registry().kernel_calls.fetch_add(1, std::memory_order_relaxed);
        return true;
    }
    return evaluate_reference(outputs, inputs);
}

void check_type(const NodeContext& context,
                const ov::Output<ov::Node>& value,
                std::initializer_list<ov::element::Type> types) {
    const auto type = value.get_element_type();
    FRONT_END_OP_CONVERSION_CHECK(type.is_dynamic() || std::count(types.begin(), types.end(), type),
                                  context.get_op_type(),
                                  " is not enabled for ",
                                  type,
                                  " tensors");
}

bool has_input(const NodeContext& context, size_t index) {
    return index < context.get_input_size() &&
           std::string(context.get_input(static_cast<int>(index)).get_node()->get_type_name()) != "NullNode";
}

ov::Output<ov::Node> constant_like(float value, const ov::Output<ov::Node>& like) {
    return std::make_shared<ov::op::v1::ConvertLike>(ov::op::v0::Constant::create(ov::element::f32, {}, {value}), like);
}

ov::Output<ov::Node> where_nan(const ov::Output<ov::Node>& x) {
    return std::make_shared<ov::op::v1::NotEqual>(x, x);
}

// x - x is NaN unless x is finite. A constant of infinity might not survive a change of precision.
ov::Output<ov::Node> where_finite(const ov::Output<ov::Node>& x) {
    const auto difference = std::make_shared<ov::op::v1::Subtract>(x, x);
    return std::make_shared<ov::op::v1::Equal>(difference, difference);
}

ov::Output<ov::Node> where_infinite(const ov::Output<ov::Node>& x, bool negative, bool positive) {
    using namespace ov::op;
    const auto zero = constant_like(0, x);
    const auto below = std::make_shared<v1::Less>(x, negative ? zero : x);  // nothing is less than itself
    const auto above = std::make_shared<v1::Less>(positive ? zero : x, x);
    return std::make_shared<v1::LogicalAnd>(where_nan(std::make_shared<v1::Subtract>(x, x)),
                                            std::make_shared<v1::LogicalOr>(below, above));
}

ov::Output<ov::Node> keep_nan(const ov::Output<ov::Node>& result, const ov::Output<ov::Node>& operand) {
    const auto type = operand.get_element_type();
    if (type.is_static() && !type.is_real()) {
        return result;
    }
    return std::make_shared<ov::op::v1::Select>(where_nan(operand), operand, result);
}

// A scale or a zero point. It may come as a vector of one element, which must not add to the output's rank.
static ov::Output<ov::Node> scalar_input(const NodeContext& context, int index) {
    using namespace ov::op;
    const ov::Output<ov::Node> value = std::make_shared<v0::Convert>(context.get_input(index), ov::element::f32);
    if (value.get_partial_shape().rank() == ov::Rank(0)) {
        return value;
    }
    const auto no_axes = v0::Constant::create(ov::element::i64, {0}, std::vector<int64_t>{});
    return std::make_shared<v1::Reshape>(value, no_axes, false);
}

ov::Output<ov::Node> dequantized(const NodeContext& context, int index) {
    using namespace ov::op;
    check_type(context, context.get_input(index), {ov::element::i8, ov::element::u8});
    ov::Output<ov::Node> x = std::make_shared<v0::Convert>(context.get_input(index), ov::element::f32);
    if (has_input(context, index + 2)) {
        x = std::make_shared<v1::Subtract>(x, scalar_input(context, index + 2));
    }
    return std::make_shared<v1::Multiply>(x, scalar_input(context, index + 1));
}

ov::Output<ov::Node> quantized(const NodeContext& context,
                               const ov::Output<ov::Node>& real,
                               int index,
                               std::initializer_list<int> typed) {
    using namespace ov::op;
    ov::element::Type type = ov::element::dynamic;
    for (const int each : typed) {
        if (type.is_dynamic() && has_input(context, each)) {
            type = context.get_input(each).get_element_type();
        }
    }
    FRONT_END_OP_CONVERSION_CHECK(
        type.is_static(), context.get_op_type(), " needs to know whether its tensors are int8 or uint8");
    ov::Output<ov::Node> steps = std::make_shared<v1::Divide>(real, scalar_input(context, index));
    if (has_input(context, index + 1)) {
        steps = std::make_shared<v1::Add>(steps, scalar_input(context, index + 1));
    }
    steps = std::make_shared<v5::Round>(steps, v5::Round::RoundMode::HALF_TO_EVEN);
    const double lowest = type.is_signed() ? -128 : 0;
    steps = std::make_shared<v0::Clamp>(steps, lowest, lowest + 255);  // Convert alone would wrap around
    return std::make_shared<v0::Convert>(steps, type);
}

ov::Output<ov::Node> accurate_gelu(const ov::Output<ov::Node>& x) {
    using namespace ov::op;
    // Below -3 it is the normal density times x over Laplace's continued fraction, x + 1 / (x + 2 / (x + ...)),
    // negated.
    ov::Output<ov::Node> fraction = x;
    for (float term = 8; term > 0; --term) {
        fraction = std::make_shared<v1::Add>(x, std::make_shared<v1::Divide>(constant_like(term, x), fraction));
    }
    const auto exponent = std::make_shared<v1::Multiply>(std::make_shared<v1::Multiply>(x, x), constant_like(-0.5f, x));
    const auto density =
        std::make_shared<v1::Multiply>(std::make_shared<v0::Exp>(exponent), constant_like(-0.39894228f, x));
    const auto tail = std::make_shared<v1::Multiply>(density, std::make_shared<v1::Divide>(x, fraction));
    return std::make_shared<v1::Select>(
        std::make_shared<v1::Less>(x, constant_like(-3, x)), tail, std::make_shared<v7::Gelu>(x));
}

}  // namespace opwright

OPENVINO_CREATE_EXTENSIONS(opwright::registry().extensions)

// Applies the fusions that make the custom op `type_name`. Returns null, or the text of an error.
OPENVINO_EXTENSION_C_API const char* opwright_fuse(ov::Model* model, const char* type_name) {
    static thread_local std::string error;
    try {
        ov::pass::Manager manager;
        const auto [first, last] = opwright::registry().fusions.equal_range(type_name);
        std::for_each(
            first, last, [&](const auto& entry) { manager.register_pass<ov::pass::GraphRewrite>(entry.second()); });
        manager.run_passes(model->shared_from_this());
        return nullptr;
    } catch (const std::exception& failure) {
        return (error = failure.what()).c_str();
    }
}

// What the library holds, a line each, and how many calls its CPU kernels have taken: tests ask for both.
OPENVINO_EXTENSION_C_API const char* opwright_registered() {
    return opwright::registry().names.c_str();
}

OPENVINO_EXTENSION_C_API size_t opwright_kernel_calls() {
    return opwright::registry().kernel_calls;
}

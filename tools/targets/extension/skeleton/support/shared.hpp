// One translation for an op that several frameworks have: the others hand their nodes to the one that holds it.
#pragma once

#include <map>
#include <string>

#include "support/translator.hpp"

namespace opwright {

using Attributes = std::map<std::string, ov::Any>;

// A node as a translator expects to see it. Its type and its name stay those of the `original`, for messages.
class AdaptedContext : public NodeContext {
public:
    AdaptedContext(const NodeContext& original, ov::OutputVector inputs, Attributes attributes)
        : NodeContext(original.get_op_type()),
          m_original(original),
          m_inputs(std::move(inputs)),
          m_attributes(std::move(attributes)) {}

    size_t get_input_size() const override {
        return m_inputs.size();
    }
    ov::Output<ov::Node> get_input(int index) const override {
        return m_inputs.at(index);
    }
    ov::Any get_attribute_as_any(const std::string& name) const override {
        const auto found = m_attributes.find(name);
        return found == m_attributes.end() ? ov::Any() : found->second;
    }
    const std::string& get_name() const override {
        return m_original.get_name();
    }

private:
    const NodeContext& m_original;
    ov::OutputVector m_inputs;
    Attributes m_attributes;
};

// What the translator of `op` makes of these inputs and attributes. Each attribute has the C++ type that it reads.
inline ov::OutputVector translate_as(const std::string& op,
                                     const NodeContext& context,
                                     const ov::OutputVector& inputs,
                                     const Attributes& attributes = {}) {
    const auto* translate = find_translator(op);
    FRONT_END_OP_CONVERSION_CHECK(translate, context.get_op_type(), " shares the translator of ", op,
                                  ", which this library lacks. Add it with: opwright enable ", op);
    return (*translate)(AdaptedContext(context, inputs, attributes));
}

}  // namespace opwright

// How a fusion joins the library, and a MatcherPass that replaces a subgraph by one op or several.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "openvino/pass/matcher_pass.hpp"
#include "openvino/pass/pattern/op/label.hpp"
#include "openvino/pass/pattern/op/wrap_type.hpp"

namespace opwright {

using Pattern = std::shared_ptr<ov::Node>;
using ov::pass::pattern::any_input;
using ov::pass::pattern::wrap_type;

// Matches a constant of one element, also behind conversions or arithmetic that has not been folded yet.
Pattern any_scalar();
// The same, with a value that equals `value` up to the rounding of the constant's type.
Pattern scalar(float value);
// Matches a Convert or a ConvertLike of `input` to `type`; ov::element::dynamic stands for any floating-point type.
Pattern converted(const Pattern& input, ov::element::Type type);

// What each node of a pattern was matched to.
class Match {
public:
    explicit Match(const ov::pass::pattern::PatternValueMap& values) : m_values(values) {}

    // The matched values, at one rank: the GPU plugin aligns a custom layer's dimensions to the left.
    ov::OutputVector inputs(const std::vector<Pattern>& patterns) const;
    float value(const Pattern& scalar) const;
    bool equals(const Pattern& scalar, float value) const;
    // An attribute of a matched op: a number, or the text of an enum or a string. A bool counts as 0 or 1.
    // "axis" is also the one constant axis of a Reduce op, MVN, CumSum or Squeeze, and equals itself counted from the
    // end.
    float value(const Pattern& op, const std::string& attribute) const;
    bool equals(const Pattern& op, const std::string& attribute, float value) const;
    bool equals(const Pattern& op, const std::string& attribute, const std::string& text) const;

private:
    const ov::pass::pattern::PatternValueMap& m_values;
};

// Replaces a subgraph of floating-point ops by one op, keeping names and runtime info. It tries both operand
// orders of commutative ops and the other spellings of a step, such as x * (1 / c) for x / c. It leaves a subgraph
// alone when something else reads one of its inner values.
class SubgraphFusion : public ov::pass::MatcherPass {
public:
    OPENVINO_MATCHER_PASS_RTTI("SubgraphFusion");

protected:
    // `make` returns the new op, with an output for each of `outputs`, or null to decline the match. For
    // several ops, it builds them on the match's inputs and returns the last.
    using Maker = std::function<std::shared_ptr<ov::Node>(const Match&)>;
    void replace(const std::vector<Pattern>& outputs, const Maker& make);
};

using FusionFactory = std::function<std::shared_ptr<ov::pass::MatcherPass>()>;
bool register_fusion(const ov::DiscreteTypeInfo& type, FusionFactory factory);

}  // namespace opwright

// `Pass` is a MatcherPass that makes the custom op `Op`. Passes are tried in the order of these lines.
#define OPWRIGHT_REGISTER_FUSION(Op, Pass)                 \
    [[maybe_unused]] static const bool Pass##_registered = \
        ::opwright::register_fusion(Op::get_type_info_static(), [] { return std::make_shared<Pass>(); })

#include "support/fusion.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>

#include "openvino/core/graph_util.hpp"
#include "openvino/core/rt_info.hpp"
#include "openvino/op/add.hpp"
#include "openvino/op/convert.hpp"
#include "openvino/op/convert_like.hpp"
#include "openvino/op/divide.hpp"
#include "openvino/op/greater.hpp"
#include "openvino/op/identity.hpp"
#include "openvino/op/less.hpp"
#include "openvino/op/multiply.hpp"
#include "openvino/op/power.hpp"
#include "openvino/op/sigmoid.hpp"
#include "openvino/op/subtract.hpp"
#include "openvino/op/swish.hpp"
#include "openvino/op/unsqueeze.hpp"
#include "openvino/op/util/op_types.hpp"
#include "openvino/pass/pattern/matcher.hpp"

namespace opwright {
namespace {

using Value = ov::Output<ov::Node>;
using namespace ov::op;
using ov::op::v0::Constant;
using ov::pass::pattern::Matcher;
using ov::pass::pattern::PatternValueMap;

constexpr size_t kLongestConstantChain = 12;
constexpr size_t kLargestParameter = 1 << 16;  // elements of a constant that is read or compared
constexpr double kNoAxis = 1 << 20;            // stands for several axes, or one that is not constant
constexpr size_t kMostNodesBetweenOutputs = 512;

bool is_conversion(const ov::Node* node) {
    return ov::is_type<ov::op::v0::Convert>(node) || ov::is_type<ov::op::v1::ConvertLike>(node);
}

bool changes_nothing(const ov::Node* node) {
    return ov::is_type<v16::Identity>(node) ||
           (is_conversion(node) && node->get_input_element_type(0) == node->get_output_element_type(0));
}

Value source_of(Value value) {
    while (changes_nothing(value.get_node())) {
        value = value.get_node()->input_value(0);
    }
    return value;
}

size_t rank_of(const Value& value) {
    return value.get_partial_shape().rank().is_static() ? value.get_partial_shape().size() : 0;
}

// Relative, with room for the few roundings of constant folding.
double rounding_of(const ov::element::Type& type) {
    return type == ov::element::bf16 ? 0x1p-6 : type == ov::element::f16 ? 0x1p-9 : 0x1p-20;
}

bool is_close(double value, double wanted, double rounding) {
    if (!std::isfinite(wanted)) {
        return value == wanted || (std::isnan(value) && std::isnan(wanted));
    }
    return std::abs(value - wanted) <= rounding * std::abs(wanted);
}

struct Folded {
    std::shared_ptr<Constant> constant;
    double rounding;  // relative, from the coarsest type that the value went through

    double value() const {
        return constant->cast_vector<double>()[0];
    }
    bool equals(double other) const {
        return is_close(value(), other, rounding);
    }
};

std::optional<Folded> fold(const Value& value, size_t most_elements = 1, size_t depth = 0) {
    const auto node = source_of(value).get_node_shared_ptr();
    const auto type = value.get_element_type();
    const auto& shape = value.get_partial_shape();
    if (depth > kLongestConstantChain || type.is_dynamic() || shape.is_dynamic() ||
        ov::shape_size(shape.to_shape()) - 1 >= most_elements) {  // an empty tensor wraps around
        return std::nullopt;
    }
    double rounding = rounding_of(type);
    if (const auto constant = ov::as_type_ptr<Constant>(node)) {
        return Folded{constant, rounding};
    }
    ov::OutputVector operands;
    for (size_t port = 0; port < (is_conversion(node.get()) ? 1 : node->get_input_size()); ++port) {
        const auto operand = fold(node->input_value(port), most_elements, depth + 1);
        if (!operand) {
            return std::nullopt;
        }
        operands.push_back(operand->constant);
        rounding = std::max(rounding, operand->rounding);
    }
    if (operands.empty() || node->get_output_size() != 1) {
        return std::nullopt;
    }
    const auto copy = is_conversion(node.get()) ? std::make_shared<ov::op::v0::Convert>(operands[0], type)
                                                : node->clone_with_new_inputs(operands);
    ov::OutputVector folded(1);
    const auto result =
        copy->constant_fold(folded, operands) ? ov::as_type_ptr<Constant>(folded[0].get_node_shared_ptr()) : nullptr;
    return result ? std::make_optional(Folded{result, rounding}) : std::nullopt;
}

// Conversion makes a copy of a constant for each of its readers, often at another rank.
bool are_equal_constants(const Value& first, const Value& second) {
    const auto a = fold(first, kLargestParameter), b = a ? fold(second, kLargestParameter) : std::nullopt;
    const auto sizes = [](const Value& value) {
        const auto& shape = value.get_shape();
        return ov::Shape(std::find_if(shape.begin(), shape.end(), [](size_t size) { return size != 1; }), shape.end());
    };
    if (!b || sizes(first) != sizes(second)) {
        return false;
    }
    const auto xs = a->constant->cast_vector<double>(), ys = b->constant->cast_vector<double>();
    const double rounding = std::max(a->rounding, b->rounding);
    return std::equal(xs.begin(), xs.end(), ys.begin(), [&](double x, double y) { return is_close(x, y, rounding); });
}

bool is_exactly(const Value& value, double number) {
    const auto found = fold(value);
    return found && found->value() == number;
}

// The constant whose elements `undo` gives from this one's, unless one of them would lose its value.
std::shared_ptr<ov::Node> undone(const Value& value, double (*undo)(double)) {
    const auto found = value.get_element_type().is_real() ? fold(value, kLargestParameter) : std::nullopt;
    if (!found) {
        return nullptr;
    }
    const auto given = found->constant->cast_vector<double>();
    std::vector<float> numbers(given.size());
    std::transform(given.begin(), given.end(), numbers.begin(), undo);
    const auto made = Constant::create(value.get_element_type(), value.get_shape(), numbers);
    const auto held = made->cast_vector<double>();
    const auto survives = [&](double x, double y) { return std::isfinite(y) && is_close(undo(y), x, found->rounding); };
    return std::equal(given.begin(), given.end(), held.begin(), survives) ? made : nullptr;
}

std::shared_ptr<ov::Node> negative_of(const Value& value) {
    return undone(value, [](double x) { return -x; });
}

std::shared_ptr<ov::Node> reciprocal_of(const Value& value) {
    return undone(value, [](double x) { return 1 / x; });
}

template <class Op>
bool wraps(const Pattern& pattern) {
    const auto wrapper = ov::as_type_ptr<ov::pass::pattern::op::WrapType>(pattern);
    return wrapper &&
           std::count(
               wrapper->get_wrapped_types().begin(), wrapper->get_wrapped_types().end(), Op::get_type_info_static());
}

// Exporters and convert_model write one computation in several ways: x / c becomes x * (1 / c), and so on. This offers
// `attempt` each other way to write `value` as the pattern's op: its new nodes, the root first, and an old node that
// they stand in for besides the value's own.
using Attempt = std::function<bool(const ov::NodeVector& made, const std::shared_ptr<ov::Node>& absorbed)>;

bool respell(const Value& value, const Pattern& pattern, const Attempt& attempt) {
    using std::make_shared;
    const auto* node = value.get_node();
    const auto in = [&](size_t port) { return source_of(node->input_value(port)); };
    const auto number = [&](float x) { return Constant::create(value.get_element_type(), {}, {x}); };
    const auto offer = [&](const ov::NodeVector& made) { return attempt(made, nullptr); };
    if (wraps<v1::Less>(pattern) && ov::is_type<v1::Greater>(node)) {
        return offer({make_shared<v1::Less>(in(1), in(0))});
    }
    if (wraps<v1::Greater>(pattern) && ov::is_type<v1::Less>(node)) {
        return offer({make_shared<v1::Greater>(in(1), in(0))});
    }
    if (!value.get_element_type().is_real()) {
        return false;
    }
    if (wraps<v1::Divide>(pattern) || wraps<v1::Power>(pattern)) {
        if (const auto c = reciprocal_of(value)) {
            return wraps<v1::Divide>(pattern) ? offer({make_shared<v1::Divide>(number(1), c), c})
                                              : offer({make_shared<v1::Power>(c, number(-1)), c});
        }
    }
    if (wraps<v1::Power>(pattern) && ov::is_type<v1::Multiply>(node) && in(0) == in(1)) {
        return offer({make_shared<v1::Power>(in(0), number(2))});
    }
    if (wraps<v1::Multiply>(pattern) && ov::is_type<v1::Power>(node) && is_exactly(in(1), 2)) {
        return offer({make_shared<v1::Multiply>(in(0), in(0))});
    }
    if (wraps<v1::Multiply>(pattern) && ov::is_type<v1::Divide>(node)) {
        const auto c = reciprocal_of(in(1));
        return c && offer({make_shared<v1::Multiply>(in(0), c), c});
    }
    if (wraps<v1::Multiply>(pattern) && ov::is_type<v4::Swish>(node)) {
        ov::NodeVector made;
        if (node->get_input_size() == 2) {
            made.push_back(make_shared<v1::Multiply>(in(0), in(1)));
        }
        made.insert(made.begin(), make_shared<v0::Sigmoid>(made.empty() ? in(0) : made[0]));
        made.insert(made.begin(), make_shared<v1::Multiply>(in(0), made[0]));
        return offer(made);
    }
    for (size_t port = 0; port < 2; ++port) {
        if (wraps<v1::Subtract>(pattern) && ov::is_type<v1::Add>(node)) {
            if (const auto c = negative_of(in(port)); c && offer({make_shared<v1::Subtract>(in(1 - port), c), c})) {
                return true;
            }
        }
        if (!ov::is_type<v1::Multiply>(node)) {
            continue;
        }
        const auto factor = in(port).get_node_shared_ptr();
        if (wraps<v1::Divide>(pattern)) {
            const auto c = reciprocal_of(in(port));
            const bool power = ov::is_type<v1::Power>(factor) && is_exactly(factor->input_value(1), -1);
            const bool quotient = ov::is_type<v1::Divide>(factor) && is_exactly(factor->input_value(0), 1);
            if ((c && offer({make_shared<v1::Divide>(in(1 - port), c), c})) ||
                ((power || quotient) &&
                 offer({make_shared<v1::Divide>(in(1 - port), factor->input_value(quotient))}))) {
                return true;
            }
        }
        // Factors may come in any order. Terms may not: a sum that is regrouped cancels differently.
        const bool product = ov::is_type<v1::Multiply>(factor) && factor->get_output_target_inputs(0).size() == 1 &&
                             factor->get_autob().m_type != AutoBroadcastType::PDPD;
        for (size_t inner = 0; product && wraps<v1::Multiply>(pattern) && inner < 2; ++inner) {
            const auto pair = make_shared<v1::Multiply>(factor->input_value(inner), in(1 - port));
            if (attempt({make_shared<v1::Multiply>(pair, factor->input_value(1 - inner)), pair}, factor)) {
                return true;
            }
        }
    }
    return false;
}

struct Attributes : ov::AttributeVisitor {
    explicit Attributes(const Value& value) {
        auto* node = value.get_node();
        node->visit_attributes(*this);
        if (node->get_input_size() == 2 && node->get_input_element_type(1).is_integral_number()) {
            const auto axis = fold(node->input_value(1));
            numbers.emplace("axis", axis ? axis->value() : kNoAxis);
        }
    }
    void on_adapter(const std::string&, ov::ValueAccessor<void>&) override {}
    void on_adapter(const std::string& name, ov::ValueAccessor<std::string>& adapter) override {
        texts[name] = adapter.get();
    }
    void on_adapter(const std::string& name, ov::ValueAccessor<bool>& adapter) override {
        numbers[name] = adapter.get();
    }
    void on_adapter(const std::string& name, ov::ValueAccessor<int64_t>& adapter) override {
        numbers[name] = static_cast<double>(adapter.get());
    }
    void on_adapter(const std::string& name, ov::ValueAccessor<double>& adapter) override {
        numbers[name] = adapter.get();
    }
    std::map<std::string, std::string> texts;
    std::map<std::string, double> numbers;
};

// Tests one node's type and predicate, and leaves its inputs to the search.
struct ShallowMatcher : Matcher {
    using Matcher::Matcher;
    bool match_arguments(ov::Node*, const std::shared_ptr<ov::Node>&) override {
        return true;
    }
};

bool is_leaf(const Pattern& pattern) {
    return ov::is_type<ov::pass::pattern::op::Label>(pattern);
}

// OpenVINO's own matcher never goes back on an operand order that fitted at first, so it misses graphs such as
// x * y + x. This one does, and it binds a pattern node that is used twice to one value.
class Search {
public:
    // Its second argument holds the nodes of other spellings, which are replaced too.
    using Accept = std::function<bool(const PatternValueMap&, const ov::NodeVector&)>;
    Search(const std::vector<Pattern>& outputs, Accept accept) : m_outputs(outputs), m_accept(std::move(accept)) {}

    bool from(const Value& root) {
        return solve({{m_outputs[0], root}});
    }

private:
    using Goals = std::vector<std::pair<Pattern, Value>>;

    bool solve(Goals goals) {
        if (goals.empty()) {
            return next_output();
        }
        const auto pattern = goals.back().first;
        const auto value = source_of(goals.back().second);
        goals.pop_back();
        if (m_bound.count(pattern)) {
            return solve_again(pattern, value, goals);
        }
        if (is_leaf(pattern)) {
            const bool exists = !is_respelled(value) || ov::is_type<Constant>(value.get_node());
            return exists && bind(pattern, value, value, goals);
        }
        if (value.get_node()->get_autob().m_type == AutoBroadcastType::PDPD) {
            return false;
        }
        return bind(pattern, value, value, goals) ||
               respell(value, pattern, [&](const ov::NodeVector& made, const std::shared_ptr<ov::Node>& absorbed) {
                   const size_t before = m_respelled.size();
                   m_respelled.insert(m_respelled.end(), made.begin(), made.end());
                   m_respelled.push_back(absorbed ? absorbed : made[0]);
                   const bool solved = bind(pattern, value, made[0], goals);
                   m_respelled.resize(before);
                   return solved;
               });
    }

    // A constant of the model's own takes the place of an equal one that was worked out from another.
    bool solve_again(const Pattern& pattern, const Value& value, const Goals& goals) {
        const auto earlier = m_bound[pattern];
        if (earlier != value && !are_equal_constants(earlier, value)) {
            return false;
        }
        m_bound[pattern] = is_respelled(earlier) ? value : earlier;
        const bool solved = solve(goals);
        m_bound[pattern] = earlier;
        return solved;
    }

    // `spelling` computes the same as `value`.
    bool bind(const Pattern& pattern, const Value& value, const Value& spelling, Goals goals) {
        const auto* node = spelling.get_node();
        const size_t operands = is_leaf(pattern) ? 0 : pattern->get_input_size();
        const bool fits = is_leaf(pattern) || operands == (is_conversion(node) ? 1 : node->get_input_size());
        if (!fits || !ShallowMatcher(pattern).match(spelling)) {
            return false;
        }
        m_bound[pattern] = value;
        for (size_t port = 0; port < operands; ++port) {
            goals.emplace_back(pattern->get_input_node_shared_ptr(port), node->input_value(port));
        }
        if (solve(goals)) {
            return true;
        }
        if (operands == 2 && ov::op::util::is_commutative(node)) {
            std::swap(goals.back().second, goals[goals.size() - 2].second);
            if (solve(goals)) {
                return true;
            }
        }
        m_bound.erase(pattern);
        return false;
    }

    bool is_respelled(const Value& value) const {
        return std::count(m_respelled.begin(), m_respelled.end(), value.get_node_shared_ptr()) != 0;
    }

    // Further outputs lie downstream of what is matched so far.
    bool next_output() {
        const auto open = std::find_if(
            m_outputs.begin(), m_outputs.end(), [&](const Pattern& output) { return !m_bound.count(output); });
        if (open == m_outputs.end()) {
            return m_accept(m_bound, m_respelled);
        }
        ov::OutputVector reached;
        for (const auto& entry : m_bound) {
            reached.push_back(entry.second);
        }
        for (size_t at = 0; at < std::min(reached.size(), kMostNodesBetweenOutputs); ++at) {
            for (const auto& reader : reached[at].get_target_inputs()) {
                const auto candidate = reader.get_node()->output(0);
                if (!std::count(reached.begin(), reached.end(), candidate)) {
                    if (solve({{*open, candidate}})) {
                        return true;
                    }
                    reached.push_back(candidate);
                }
            }
        }
        return false;
    }

    const std::vector<Pattern>& m_outputs;
    Accept m_accept;
    PatternValueMap m_bound;
    ov::NodeVector m_respelled;
};

bool read_only_by(const Value& value, const ov::NodeVector& readers) {
    const auto targets = value.get_target_inputs();
    return std::all_of(targets.begin(), targets.end(), [&](const ov::Input<ov::Node>& target) {
        const auto reader = target.get_node()->shared_from_this();
        const bool takes_only_the_type = is_conversion(reader.get()) && target.get_index() == 1;
        return takes_only_the_type || std::count(readers.begin(), readers.end(), reader) ||
               (changes_nothing(reader.get()) && read_only_by(reader, readers));
    });
}

// With several outputs, an input may have been computed from one of them.
bool makes_a_cycle(const std::shared_ptr<ov::Node>& fused, const ov::NodeVector& replaced) {
    const auto upstream = ov::topological_sort(ov::NodeVector{fused});
    return std::find_first_of(upstream.begin(), upstream.end(), replaced.begin(), replaced.end()) != upstream.end();
}

// `last` and the other nodes that a Maker has put between it and the matched values.
ov::NodeVector new_nodes(const std::shared_ptr<ov::Node>& last, const PatternValueMap& bound) {
    ov::NodeVector made{last};
    for (size_t at = 0; at < made.size(); ++at) {
        for (const auto& operand : made[at]->input_values()) {
            const auto node = operand.get_node_shared_ptr();
            const bool matched =
                std::any_of(bound.begin(), bound.end(), [&](const auto& entry) { return entry.second == operand; });
            if (!matched && !std::count(made.begin(), made.end(), node)) {
                made.push_back(node);
            }
        }
    }
    return made;
}

bool swap_in(const std::shared_ptr<ov::Node>& fused,
             const std::vector<Pattern>& outputs,
             const PatternValueMap& bound,
             ov::NodeVector replaced) {
    const auto is_constant = [](const std::shared_ptr<ov::Node>& node) { return ov::is_type<Constant>(node); };
    for (const auto& [pattern, value] : bound) {
        if (!is_leaf(pattern)) {
            replaced.push_back(value.get_node_shared_ptr());
        }
    }
    replaced.erase(std::remove_if(replaced.begin(), replaced.end(), is_constant), replaced.end());
    for (const auto& [pattern, value] : bound) {
        const bool inner = !is_leaf(pattern) && !std::count(outputs.begin(), outputs.end(), pattern);
        if (inner && !read_only_by(value, replaced) && !fold(value, kLargestParameter)) {
            return false;
        }
    }
    for (size_t port = 0; port < outputs.size(); ++port) {
        const auto& old = bound.at(outputs[port]);
        if (old.get_element_type() != fused->get_output_element_type(port) ||
            !old.get_partial_shape().compatible(fused->get_output_partial_shape(port))) {
            return false;
        }
    }
    if (outputs.size() > 1 && makes_a_cycle(fused, replaced)) {
        return false;
    }
    fused->set_friendly_name(bound.at(outputs[0]).get_node()->get_friendly_name());
    ov::copy_runtime_info(replaced, new_nodes(fused, bound));
    for (size_t port = 0; port < outputs.size(); ++port) {
        Value(bound.at(outputs[port])).replace(fused->output(port));
    }
    return true;
}

}  // namespace

Pattern any_scalar() {
    return any_input([](const Value& value) { return fold(value).has_value(); });
}

Pattern scalar(float wanted) {
    return any_input([wanted](const Value& value) {
        const auto found = fold(value);
        return found && found->equals(wanted);
    });
}

Pattern converted(const Pattern& input, ov::element::Type type) {
    return wrap_type<ov::op::v0::Convert, ov::op::v1::ConvertLike>({input}, [type](const Value& value) {
        return type.is_dynamic() ? value.get_element_type().is_real() : value.get_element_type() == type;
    });
}

ov::OutputVector Match::inputs(const std::vector<Pattern>& patterns) const {
    ov::OutputVector values;
    size_t highest = 0;
    for (const auto& pattern : patterns) {
        highest = std::max(highest, rank_of(values.emplace_back(m_values.at(pattern))));
    }
    for (auto& value : values) {
        if (rank_of(value) != 0 && rank_of(value) < highest) {
            std::vector<int64_t> axes(highest - rank_of(value));
            std::iota(axes.begin(), axes.end(), 0);
            value =
                std::make_shared<ov::op::v0::Unsqueeze>(value, Constant::create(ov::element::i64, {axes.size()}, axes));
        }
    }
    return values;
}

float Match::value(const Pattern& scalar) const {
    return static_cast<float>(fold(m_values.at(scalar))->value());
}

bool Match::equals(const Pattern& scalar, float value) const {
    return fold(m_values.at(scalar))->equals(value);
}

float Match::value(const Pattern& op, const std::string& attribute) const {
    return static_cast<float>(Attributes(m_values.at(op)).numbers.at(attribute));
}

bool Match::equals(const Pattern& op, const std::string& attribute, float wanted) const {
    if (attribute == "axis") {
        // An operand of a higher rank would move the axis.
        const size_t rank = rank_of(m_values.at(op).get_node()->input_value(0));
        const bool widest = std::all_of(m_values.begin(), m_values.end(), [&](const auto& entry) {
            return rank_of(entry.second) <= std::max<size_t>(rank, 1);
        });
        const float axis = value(op, attribute);
        return widest && axis != kNoAxis &&
               (axis == wanted || ((axis < 0) != (wanted < 0) && std::abs(axis - wanted) == rank));
    }
    return is_close(value(op, attribute), wanted, rounding_of(m_values.at(op).get_element_type()));
}

bool Match::equals(const Pattern& op, const std::string& attribute, const std::string& text) const {
    return Attributes(m_values.at(op)).texts.at(attribute) == text;
}

void SubgraphFusion::replace(const std::vector<Pattern>& outputs, const Maker& make) {
    const auto root = ov::as_type_ptr<ov::pass::pattern::op::WrapType>(outputs.at(0));
    OPENVINO_ASSERT(root, "A pattern must end in wrap_type<>");
    const auto accept = [outputs, make](const PatternValueMap& bound, const ov::NodeVector& respelled) {
        try {
            const auto fused = make(Match(bound));
            return fused && swap_in(fused, outputs, bound, respelled);
        } catch (const ov::NodeValidationFailure&) {
            return false;  // the op does not take these types or shapes
        }
    };
    auto types = root->get_wrapped_types();  // and those that `respell` reads
    types.insert(types.end(),
                 {v1::Add::get_type_info_static(),
                  v1::Divide::get_type_info_static(),
                  v1::Greater::get_type_info_static(),
                  v1::Less::get_type_info_static(),
                  v1::Multiply::get_type_info_static(),
                  v1::Power::get_type_info_static(),
                  v4::Swish::get_type_info_static()});
    const auto any_root = std::make_shared<ov::pass::pattern::op::WrapType>(types);
    register_matcher(std::make_shared<Matcher>(any_root, "SubgraphFusion"), [outputs, accept](Matcher& matcher) {
        const auto root = matcher.get_match_value();
        return !root.get_target_inputs().empty() && Search(outputs, accept).from(root);
    });
}

}  // namespace opwright

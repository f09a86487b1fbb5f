#include "op.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "openvino/op/constant.hpp"
#include "support/broadcast.hpp"

namespace opwright {
namespace {

using Regressor = ExtAiOnnxMlTreeEnsembleRegressor;

template <class T>
void append(std::vector<int32_t>& words, const T* items, size_t count) {
    const size_t start = words.size();
    words.resize(start + count * sizeof(T) / sizeof(int32_t));
    std::memcpy(words.data() + start, items, count * sizeof(T));
}

// A table comes from a file, and the kernels follow its positions unchecked.
bool is_sound(const Regressor::Table& table, size_t words) {
    const int64_t nodes = table.node_count;
    if (std::min({table.tree_count, table.node_count, table.targets, table.width}) <= 0 ||
        (table.columns != table.targets && table.columns != 2 * int64_t{table.targets}) ||
        static_cast<int64_t>(words) !=
            8 + 4 * nodes + 2 * int64_t{table.tree_count} + nodes * table.columns + table.targets) {
        return false;
    }
    const auto node_fits = [&](const Forest::Node& node) {
        const bool never_first = node.sign == 0 && node.threshold < 0;
        return node.feature >= 0 && node.feature < table.width && node.first >= -never_first && node.first < nodes - 1;
    };
    const auto tree_fits = [&](const Regressor::Table::Tree& tree) {
        return tree.root >= 0 && tree.root < nodes && tree.depth >= 0 && tree.depth <= nodes;
    };
    return std::all_of(table.nodes(), table.nodes() + nodes, node_fits) &&
           std::all_of(table.trees(), table.trees() + table.tree_count, tree_fits);
}

// sqrt(2) * erfinv(2p - 1), by Winitzki's approximation, which ONNX Runtime uses too.
float probit(float p) {
    const float x = 2 * p - 1, log = std::log((1 - x) * (1 + x)), v = 2 / (3.14159f * 0.147f) + 0.5f * log;
    return (x < 0 ? -1.41421356f : 1.41421356f) * std::sqrt(std::fabs(std::sqrt(v * v - log / 0.147f) - v));
}

void softmax(float* first, float* last, bool zeros_stay) {
    const float peak = *std::max_element(first, last);
    float total = 0;
    std::for_each(first, last, [&](float& score) {
        total += score = zeros_stay && std::fabs(score) <= 1e-7f ? 0 : std::exp(score - peak);
    });
    std::for_each(first, last, [&](float& score) { score /= total; });
}

}  // namespace

ov::Output<ov::Node> Regressor::table_of(const Forest& forest, const Ballot& ballot) {
    const auto word = [](size_t number) { return static_cast<int32_t>(number); };
    const Table table{word(forest.trees),
                      word(forest.nodes.size()),
                      word(ballot.columns),
                      word(ballot.targets),
                      word(forest.width()),
                      ballot.aggregate,
                      static_cast<float>(ballot.unvoted),
                      0};
    std::vector<int32_t> words;
    append(words, &table, 1);
    append(words, forest.nodes.data(), forest.nodes.size());
    for (size_t tree = 0; tree < forest.trees; ++tree) {
        words.insert(words.end(), {word(tree), word(forest.depth(tree))});
    }
    for (const auto* values : {&ballot.votes, &ballot.base}) {
        append(words, std::vector<float>(values->begin(), values->end()).data(), values->size());
    }
    return std::make_shared<ov::op::v0::Constant>(
        ov::element::i32, ov::Shape{words.size()}, static_cast<const void*>(words.data()));
}

Regressor::ExtAiOnnxMlTreeEnsembleRegressor(const ov::OutputVector& inputs, const std::string& post_transform)
    : KernelOp(inputs), m_post_transform(post_transform) {
    constructor_validate_and_infer_types();
}

void Regressor::add_table() {
    for (const auto& [name, values] : m_floats) {
        m_attributes.reals[name].assign(values.begin(), values.end());
    }
    const Ensemble ensemble(m_attributes, "target", get_input_element_type(0) == ov::element::f64);
    set_argument(
        1, table_of(ensemble.forest, Ballot::of(ensemble, m_function, m_targets, m_attributes.reals["base_values"])));
    m_attributes = {};
    m_floats = {};
}

void Regressor::validate_and_infer_types() {
    using namespace ov::element;
    if (get_input_size() == 1) {
        add_table();
    }
    NODE_VALIDATION_CHECK(
        this, get_input_size() == 2 && get_input_element_type(1) == i32, "The op takes X and an i32 table");
    if (!m_checked) {
        const auto constant = ov::as_type_ptr<ov::op::v0::Constant>(get_input_node_shared_ptr(1));
        const size_t words = constant ? ov::shape_size(constant->get_shape()) : 0;
        const auto* table = words > 8 ? static_cast<const Table*>(constant->get_data_ptr()) : nullptr;
        NODE_VALIDATION_CHECK(
            this, table && is_sound(*table, words), "The table must be a constant that holds a forest");
        m_targets = table->targets;
        m_width = table->width;
        m_checked = true;
    }
    const auto known = {"NONE", "LOGISTIC", "SOFTMAX", "SOFTMAX_ZERO", "PROBIT"};
    NODE_VALIDATION_CHECK(
        this, std::count(known.begin(), known.end(), m_post_transform), "Unknown post_transform ", m_post_transform);
    const auto type = get_input_element_type(0);
    NODE_VALIDATION_CHECK(
        this, type.is_dynamic() || type.is_real() || type == i32 || type == i64, "X cannot be ", type);
    auto shape = get_input_partial_shape(0);
    NODE_VALIDATION_CHECK(
        this, ov::PartialShape::merge_into(shape, ov::PartialShape::dynamic(2)), "X must have two dimensions");
    NODE_VALIDATION_CHECK(
        this, shape[1].is_dynamic() || shape[1].get_length() >= m_width, "X has no feature ", m_width - 1);
    set_output_type(0, f32, {shape[0], m_targets});
}

bool Regressor::visit_attributes(ov::AttributeVisitor& visitor) {
    visitor.on_attribute("post_transform", m_post_transform);
    visitor.on_attribute("aggregate_function", m_function);
    visitor.on_attribute("n_targets", m_targets);
    visitor.on_attribute("nodes_modes", m_attributes.modes);
    for (const char* name : {"nodes_treeids",
                             "nodes_nodeids",
                             "nodes_featureids",
                             "nodes_truenodeids",
                             "nodes_falsenodeids",
                             "nodes_missing_value_tracks_true",
                             "target_treeids",
                             "target_nodeids",
                             "target_ids"}) {
        visitor.on_attribute(name, m_attributes.ints[name]);
    }
    for (const char* name : {"nodes_values", "nodes_hitrates", "target_weights", "base_values"}) {
        visitor.on_attribute(name, m_floats[name]);
    }
    return visit_ranks(visitor);
}

std::shared_ptr<ov::Node> Regressor::clone_with_new_inputs(const ov::OutputVector& inputs) const {
    const auto copy = std::make_shared<Regressor>();
    copy->set_arguments(inputs);
    copy->m_post_transform = m_post_transform;
    copy->m_targets = m_targets;
    copy->m_width = m_width;
    copy->m_checked = m_checked;
    copy->validate_and_infer_types();
    return copy;
}

const Regressor::Table& Regressor::prepare(ov::TensorVector& outputs, const ov::TensorVector& inputs) const {
    const auto& table = *static_cast<const Table*>(inputs[1].data());
    const auto& shape = inputs[0].get_shape();
    OPENVINO_ASSERT(
        shape.size() == 2 && shape[1] >= static_cast<size_t>(table.width), "X has no feature ", table.width - 1);
    outputs[0].set_shape({shape[0], static_cast<size_t>(table.targets)});
    return table;
}

void Regressor::finish(const Table& table, const float* totals, size_t rows, float* scores) const {
    const size_t targets = table.targets, columns = table.columns;
    for (size_t row = 0; row < rows; ++row, totals += columns) {
        for (size_t target = 0; target < targets; ++target) {
            const bool voted = columns == targets || totals[targets + target] != 0;
            scores[row * targets + target] = voted ? totals[target] + table.base()[target] : table.unvoted;
        }
    }
    float* end = scores + rows * targets;
    if (m_post_transform == "LOGISTIC") {
        std::transform(scores, end, scores, [](float score) { return 1 / (1 + std::exp(-score)); });
    } else if (m_post_transform == "PROBIT") {
        std::transform(scores, end, scores, probit);
    } else if (m_post_transform != "NONE") {
        for (; scores < end; scores += targets) {
            softmax(scores, scores + targets, m_post_transform == "SOFTMAX_ZERO");
        }
    }
}

bool Regressor::evaluate_reference(ov::TensorVector& outputs, const ov::TensorVector& inputs) const {
    const auto& table = prepare(outputs, inputs);
    const size_t rows = inputs[0].get_shape()[0], width = inputs[0].get_shape()[1], columns = table.columns;
    std::vector<float> x(width), totals(columns);
    for (size_t row = 0; row < rows; ++row) {
        with_type(inputs[0].get_element_type(), [&](auto zero) {
            const auto* given = static_cast<const decltype(zero)*>(inputs[0].data()) + row * width;
            std::transform(given, given + width, x.begin(), [](auto value) { return static_cast<float>(value); });
        });
        for (int32_t tree = 0; tree < table.tree_count; ++tree) {
            int32_t at = table.trees()[tree].root;
            for (int32_t level = 0; level < table.trees()[tree].depth; ++level) {
                const auto& node = table.nodes()[at];
                at = node.first + !(node.sign * x[node.feature] <= node.threshold);
            }
            for (size_t column = 0; column < columns; ++column) {
                const float vote = table.votes()[at * columns + column], total = totals[column];
                totals[column] = tree == 0                               ? vote
                                 : table.aggregate == Aggregate::minimum ? std::min(total, vote)
                                 : table.aggregate == Aggregate::maximum ? std::max(total, vote)
                                                                         : total + vote;
            }
        }
        finish(table, totals.data(), 1, static_cast<float*>(outputs[0].data()) + row * table.targets);
    }
    return true;
}

OPWRIGHT_REGISTER_OP(Regressor);

}  // namespace opwright

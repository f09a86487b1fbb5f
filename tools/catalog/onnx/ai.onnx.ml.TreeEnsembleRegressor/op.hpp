#pragma once

#include "support/forest.hpp"
#include "support/op.hpp"

namespace opwright {

// ONNX TreeEnsembleRegressor. Input 0 is X, and input 1 is a Table, which the op adds itself when it is given ONNX's
// attributes instead.
class ExtAiOnnxMlTreeEnsembleRegressor : public KernelOp {
public:
    OPENVINO_OP("ExtAiOnnxMlTreeEnsembleRegressor", "opwright");

    // The start of one i32 constant that holds the whole ensemble. Its floats are bits, so nothing rounds them.
    struct Table {
        struct Tree {
            int32_t root, depth;
        };
        int32_t tree_count, node_count, columns, targets, width;
        Aggregate aggregate;
        float unvoted;
        int32_t unused;

        const Forest::Node* nodes() const {
            return reinterpret_cast<const Forest::Node*>(this + 1);
        }
        const Tree* trees() const {
            return reinterpret_cast<const Tree*>(nodes() + node_count);
        }
        const float* votes() const {
            return reinterpret_cast<const float*>(trees() + tree_count);
        }
        const float* base() const {
            return votes() + int64_t{node_count} * columns;
        }
    };
    static ov::Output<ov::Node> table_of(const Forest& forest, const Ballot& ballot);

    ExtAiOnnxMlTreeEnsembleRegressor() = default;
    ExtAiOnnxMlTreeEnsembleRegressor(const ov::OutputVector& inputs, const std::string& post_transform);

    void validate_and_infer_types() override;
    bool visit_attributes(ov::AttributeVisitor& visitor) override;
    std::shared_ptr<ov::Node> clone_with_new_inputs(const ov::OutputVector& inputs) const override;

    // Checks a call's tensors, sets the output's shape, and returns the table.
    const Table& prepare(ov::TensorVector& outputs, const ov::TensorVector& inputs) const;
    // From the combined votes of some rows to their scores.
    void finish(const Table& table, const float* totals, size_t rows, float* scores) const;

private:
    bool evaluate_reference(ov::TensorVector& outputs, const ov::TensorVector& inputs) const override;
    void add_table();

    std::string m_post_transform = "NONE";
    // Known once the table has been checked. The CPU plugin validates a copy of the op at every change of shape.
    int64_t m_targets = 0, m_width = 0;
    bool m_checked = false;

    // ONNX's attributes, until they have become a table.
    std::string m_function = "SUM";
    ForestAttributes m_attributes;
    std::map<std::string, std::vector<float>> m_floats;
};

}  // namespace opwright

// In place of the test utilities and the CPU plugin's base class, which no wheel carries: just what the drafts use.
#pragma once

#include <gtest/gtest.h>

#include <any>
#include <cmath>
#include <map>

#include "openvino/core/model.hpp"
#include "openvino/op/parameter.hpp"
#include "openvino/opsets/opset.hpp"
#include "openvino/pass/manager.hpp"

inline std::vector<std::shared_ptr<ov::Symbol>> get_shape_symbols(const ov::PartialShape& shape) {
    std::vector<std::shared_ptr<ov::Symbol>> symbols;
    for (const auto& dimension : shape) {
        symbols.push_back(dimension.get_symbol());
    }
    return symbols;
}

inline auto set_shape_symbols(ov::PartialShape& shape) {
    for (auto& dimension : shape) {
        dimension.set_symbol(std::make_shared<ov::Symbol>());
    }
    return get_shape_symbols(shape);
}

inline double value_at(const ov::Tensor& tensor, size_t at) {
    const auto type = tensor.get_element_type();
    return type == ov::element::f16    ? float(tensor.data<const ov::float16>()[at])
           : type == ov::element::bf16 ? float(tensor.data<const ov::bfloat16>()[at])
           : type == ov::element::f64  ? tensor.data<const double>()[at]
                                       : tensor.data<const float>()[at];
}

inline void expect_close(const ov::TensorVector& found, const ov::TensorVector& wanted) {
    ASSERT_EQ(found.size(), wanted.size());
    for (size_t port = 0; port < found.size(); ++port) {
        ASSERT_EQ(found[port].get_shape(), wanted[port].get_shape());
        const double tolerance = found[port].get_element_type().size() == 2 ? 1e-2 : 1e-4;
        for (size_t at = 0; at < found[port].get_size(); ++at) {
            const double expected = value_at(wanted[port], at);
            EXPECT_NEAR(value_at(found[port], at), expected, tolerance * (1 + std::abs(expected)));
        }
    }
}

inline ov::TensorVector evaluated(const std::shared_ptr<ov::Model>& model, const ov::TensorVector& inputs) {
    ov::TensorVector outputs;
    for (const auto& output : model->outputs()) {
        outputs.emplace_back(output.get_element_type(), output.get_shape());
    }
    EXPECT_TRUE(model->evaluate(outputs, inputs));
    return outputs;
}

namespace ov::test {

// Saves a node's attributes, and restores them to a new one.
class NodeBuilder : AttributeVisitor {
public:
    NodeBuilder(const std::shared_ptr<Node>& node, const OutputVector&) : type(node->get_type_name()) {
        node->visit_attributes(*this);
    }
    static OpSet& opset() {
        static OpSet ops;
        return ops;
    }
    std::shared_ptr<Node> create() {
        const std::shared_ptr<Node> node(opset().create(type));
        restoring = true;
        node->visit_attributes(*this);
        return node;
    }
    size_t get_value_map_size() const {
        return values.size();
    }
    std::map<std::string, Any> values;

private:
    void on_adapter(const std::string& name, ValueAccessor<void>&) override {
        ADD_FAILURE() << name;
    }
    void on_adapter(const std::string& name, ValueAccessor<double>& value) override {
        move(name, value);
    }
    void on_adapter(const std::string& name, ValueAccessor<int64_t>& value) override {
        move(name, value);
    }
    void on_adapter(const std::string& name, ValueAccessor<std::string>& value) override {
        move(name, value);
    }
    template <class T>
    void move(const std::string& name, ValueAccessor<T>& value) {
        if (restoring) {
            value.set(values.at(name).as<T>());
        } else {
            values[name] = value.get();
        }
    }
    std::string type;
    bool restoring = false;
};

}  // namespace ov::test

struct FunctionsComparator {
    enum class CmpValues { ATTRIBUTES, CONST_VALUES };
    void enable(CmpValues) {}
};

struct TransformationTestsF : testing::Test {
    void TearDown() override {
        const auto before = model->clone();
        manager.run_passes(model);
        EXPECT_EQ(model->get_ops().size(), (model_ref ? model_ref : before)->get_ops().size());
        if (!model->is_dynamic()) {
            ov::TensorVector inputs;
            for (const auto& input : model->inputs()) {
                inputs.emplace_back(ov::element::f32, input.get_shape());
                for (size_t at = 0; at < inputs.back().get_size(); ++at) {
                    inputs.back().data<float>()[at] = 4 * std::sin(1.0f + 7 * at + 3 * inputs.size());
                }
            }
            expect_close(evaluated(model, inputs), evaluated(before, inputs));
        }
    }
    FunctionsComparator comparator;
    ov::pass::Manager manager;
    std::shared_ptr<ov::Model> model, model_ref;
};

namespace dnnl {
struct stream {};
}  // namespace dnnl

namespace ov::intel_cpu {

enum class Type { THE_OP };
enum class LayoutType { ncsp };
enum class impl_desc_type { ref_any };
struct GraphContext {
    using CPtr = const GraphContext*;
};
struct NgraphShapeInferFactory {
    explicit NgraphShapeInferFactory(const std::shared_ptr<ov::Node>&) {}
};

class Node {
public:
    struct Memory : Tensor {
        std::vector<size_t> getStaticDims() const {
            return get_shape();
        }
    };
    struct Port {
        LayoutType layout;
        element::Type type;
    };
    Node(const std::shared_ptr<ov::Node>&, const GraphContext::CPtr&, const NgraphShapeInferFactory&) {}
    virtual ~Node() = default;
    virtual void getSupportedDescriptors() = 0;
    virtual void initSupportedPrimitiveDescriptors() = 0;
    virtual bool created() const = 0;
    virtual bool needPrepareParams() const = 0;
    virtual void execute(const dnnl::stream&) = 0;
    virtual void executeDynamicImpl(const dnnl::stream&) = 0;

    Type getType() const {
        return Type::THE_OP;
    }
    void addSupportedPrimDesc(const std::vector<Port>&, const std::vector<Port>&, impl_desc_type) {}
    const Memory* getSrcMemoryAtPort(size_t port) const {
        return &inputs.at(port);
    }
    const Memory* getDstMemoryAtPort(size_t port) const {
        return &outputs.at(port);
    }
    template <class T>
    T* getSrcDataAtPortAs(size_t port) {
        return inputs.at(port).data<T>();
    }
    template <class T>
    T* getDstDataAtPortAs(size_t port) {
        return outputs.at(port).data<T>();
    }
    std::vector<int> supportedPrimitiveDescriptors;
    std::vector<Memory> inputs, outputs;
};

std::unique_ptr<Node> make_node(const std::shared_ptr<ov::Node>& op);

}  // namespace ov::intel_cpu

namespace reference_tests {

template <class T>
ov::Tensor CreateTensor(const ov::Shape& shape, const ov::element::Type& type, const std::vector<T>& values) {
    ov::Tensor tensor(type, shape);
    std::copy(values.begin(), values.end(), static_cast<T*>(tensor.data()));
    return tensor;
}

// Runs the core op, and the CPU node too where the type is float32.
struct CommonReferenceTest {
    void Exec() {
        expect_close(evaluated(function, inputData), refOutData);
        if (inputData[0].get_element_type() != ov::element::f32) {
            return;
        }
        const auto node = ov::intel_cpu::make_node(function->get_results()[0]->get_input_node_shared_ptr(0));
        ov::TensorVector outputs;
        for (const auto& tensor : inputData) {
            node->inputs.push_back({tensor});
        }
        for (const auto& tensor : refOutData) {
            node->outputs.push_back({outputs.emplace_back(ov::element::f32, tensor.get_shape())});
        }
        node->execute({});
        expect_close(outputs, refOutData);
    }
    std::shared_ptr<ov::Model> function;
    ov::TensorVector inputData, refOutData;
};

}  // namespace reference_tests

#include "support/elementwise.hpp"

#include <algorithm>
#include <cstring>

#include "openvino/core/parallel.hpp"
#include "support/broadcast.hpp"

namespace opwright {
namespace {

ov::Shape broadcast_shape(const ov::TensorVector& inputs, size_t rank) {
    ov::Shape shape(rank, 1);
    for (const auto& input : inputs) {
        const auto& own = input.get_shape();
        shape.insert(shape.begin(), own.size() - std::min(own.size(), shape.size()), 1);
        std::transform(own.rbegin(), own.rend(), shape.rbegin(), shape.rbegin(), [&](size_t a, size_t b) {
            OPENVINO_ASSERT(a == b || a == 1 || b == 1, "Input shape ", own, " does not broadcast with the others");
            return a == 1 ? b : a;
        });
    }
    return shape;
}

}  // namespace

ov::PartialShape broadcast_shape(const ov::Node& node, size_t least_rank) {
    ov::PartialShape shape(ov::Shape(least_rank, 1));
    for (size_t port = 0; port < node.get_input_size(); ++port) {
        const auto& own = node.get_input_partial_shape(port);
        NODE_VALIDATION_CHECK(&node,
                              ov::PartialShape::broadcast_merge_into(shape, own, ov::op::AutoBroadcastType::NUMPY),
                              "Input shape ",
                              own,
                              " does not broadcast with the others");
    }
    return shape;
}

ov::element::Type common_real_type(const ov::Node& node, std::initializer_list<size_t> ports) {
    ov::element::Type type = ov::element::dynamic;
    for (const size_t port : ports) {
        NODE_VALIDATION_CHECK(&node,
                              ov::element::Type::merge(type, type, node.get_input_element_type(port)),
                              "Inputs must have the same element type");
    }
    NODE_VALIDATION_CHECK(&node, type.is_dynamic() || type.is_real(), "Inputs must be floating-point, not ", type);
    return type;
}

void map_blocks(ov::TensorVector& outputs, const ov::TensorVector& inputs, const Block& block) {
    // An op's own constants may raise its rank above every input's; the output already has that rank.
    const auto shape = broadcast_shape(inputs, outputs[0].get_size() ? outputs[0].get_shape().size() : 0);
    for (auto& output : outputs) {
        output.set_shape(shape);
    }
    const size_t total = ov::shape_size(shape);
    if (total == 0) {
        return;
    }
    const auto threads = std::clamp<size_t>(total / kElementsPerThread, 1, parallel_get_max_threads());
    ov::parallel_nt(static_cast<int>(threads), [&](int thread, int team) {
        size_t first = 0, last = 0;
        ov::splitter((total + kBlock - 1) / kBlock, team, thread, first, last);
        std::vector<Broadcast> readers;
        for (const auto& input : inputs) {
            readers.emplace_back(input, shape);
        }
        std::vector<const void*> sources(inputs.size());
        std::vector<void*> targets(outputs.size());
        for (size_t start = first * kBlock; start < std::min(total, last * kBlock); start += kBlock) {
            const size_t count = std::min(kBlock, total - start);
            for (size_t i = 0; i < inputs.size(); ++i) {
                sources[i] = readers[i].run(start, count);
            }
            for (size_t i = 0; i < outputs.size(); ++i) {
                targets[i] = static_cast<char*>(outputs[i].data()) + start * outputs[i].get_element_type().size();
            }
            block(sources.data(), targets.data(), count);
        }
    });
}

void map_elements(ov::TensorVector& outputs, const ov::TensorVector& inputs, const Element& element) {
    map_blocks(outputs, inputs, [&](const void* const* sources, void* const* targets, size_t count) {
        std::vector<double> given(inputs.size()), results(outputs.size());
        for (size_t at = 0; at < count; ++at) {
            for (size_t i = 0; i < inputs.size(); ++i) {
                with_type(inputs[i].get_element_type(), [&](auto zero) {
                    given[i] = static_cast<double>(static_cast<const decltype(zero)*>(sources[i])[at]);
                });
            }
            element(given.data(), results.data());
            for (size_t i = 0; i < outputs.size(); ++i) {
                with_type(outputs[i].get_element_type(), [&](auto zero) {
                    static_cast<decltype(zero)*>(targets[i])[at] = static_cast<decltype(zero)>(results[i]);
                });
            }
        }
    });
}

}  // namespace opwright

// Reading tensors in blocks, whatever their types and shapes.
#pragma once

#include <algorithm>
#include <vector>

#include "openvino/core/type/element_type.hpp"
#include "openvino/runtime/tensor.hpp"

namespace opwright {

constexpr size_t kBlock = 2048;               // a broadcast input's copy stays in the L1 cache
constexpr size_t kElementsPerThread = 16384;  // below this, waking a thread costs more than it saves

template <class Action>
void with_type(const ov::element::Type& type, const Action& action) {
    switch (type) {
        case ov::element::f32:
            return action(float{});
        case ov::element::f16:
            return action(ov::float16{});
        case ov::element::bf16:
            return action(ov::bfloat16{});
        case ov::element::f64:
            return action(double{});
        case ov::element::i32:
            return action(int32_t{});
        case ov::element::i64:
            return action(int64_t{});
        case ov::element::boolean:
        case ov::element::u8:
            return action(uint8_t{});
        default:
            OPENVINO_THROW("Element-wise ops do not take ", type, " tensors");
    }
}

// Reads a tensor as if it had been broadcast to a larger shape.
class Broadcast {
public:
    Broadcast(const ov::Tensor& tensor, const ov::Shape& shape)
        : m_data(static_cast<const char*>(tensor.data())), m_type(tensor.get_element_type()) {
        if (tensor.get_size() == ov::shape_size(shape)) {
            return;
        }
        // Neighbouring axes that are both repeated, or both not, merge into one. The innermost comes first.
        const auto& own = tensor.get_shape();
        size_t stride = 1;
        for (size_t back = 1; back <= shape.size(); ++back) {
            const size_t size = shape[shape.size() - back];
            const size_t own_size = back <= own.size() ? own[own.size() - back] : 1;
            if (size == 1) {
                continue;
            }
            if (!m_axes.empty() && (m_axes.back().stride == 0) == (own_size == 1)) {
                m_axes.back().size *= size;
            } else {
                m_axes.push_back({size, own_size == 1 ? 0 : stride});
            }
            stride *= own_size;
        }
        m_copy.resize(std::min(kBlock, ov::shape_size(shape)) * m_type.size());
    }

    // The one value that a run repeats, if it is such a run.
    const void* repeated(size_t start, size_t count) const {
        const bool one = !m_axes.empty() && m_axes[0].stride == 0 && start % m_axes[0].size + count <= m_axes[0].size;
        return one ? m_data + offset(start) * m_type.size() : nullptr;
    }

    const void* run(size_t start, size_t count) {
        if (m_axes.empty()) {
            return m_data + start * m_type.size();
        }
        // Within one repeat of the innermost axis, a run is a part of the tensor, or one value that may be there
        // already.
        const auto [repeat, stride] = m_axes.front();
        if (start % repeat + count <= repeat) {
            const char* source = m_data + offset(start) * m_type.size();
            if (stride != 0) {
                return source;
            }
            if (source == m_filled_from && count <= m_filled) {
                return m_copy.data();
            }
            m_filled_from = source;
            m_filled = count;
        } else {
            m_filled = 0;
        }
        with_type(m_type, [&](auto zero) {
            using T = decltype(zero);
            const auto [length, step] = m_axes.front();
            auto* copy = reinterpret_cast<T*>(m_copy.data());
            for (size_t done = 0, part = 0; done < count; done += part) {
                const auto* source = reinterpret_cast<const T*>(m_data) + offset(start + done);
                part = std::min(count - done, length - (start + done) % length);
                if (step != 0) {
                    std::copy_n(source, part, copy + done);
                    continue;
                }
                const T value = *source;
#pragma omp simd
                for (size_t i = 0; i < part; ++i) {
                    copy[done + i] = value;
                }
            }
        });
        return m_copy.data();
    }

private:
    size_t offset(size_t index) const {
        size_t found = 0;
        for (const auto& axis : m_axes) {
            found += index % axis.size * axis.stride;
            index /= axis.size;
        }
        return found;
    }

    struct Axis {
        size_t size, stride;
    };
    const char* m_data;
    ov::element::Type m_type;
    std::vector<Axis> m_axes;  // empty when nothing is repeated
    std::vector<char> m_copy;
    const char* m_filled_from = nullptr;
    size_t m_filled = 0;
};

}  // namespace opwright

// Each of OpenVINO's threads gives oneDNN a band of the result's rows.
#include <algorithm>

#include "op.hpp"
#include "openvino/core/parallel.hpp"
#include "support/onednn.hpp"

namespace opwright {
namespace {

// y[rows, columns] = a[rows, depth] times the transpose of b[columns, depth].
void multiply(const float* a, const float* b, float* y, int64_t rows, int64_t columns, int64_t depth) {
    using dnnl::memory;
    SerialStream stream;
    const auto& engine = SerialStream::engine();
    const memory::desc left({rows, depth}, memory::data_type::f32, memory::format_tag::ab);
    const memory::desc right({depth, columns}, memory::data_type::f32, memory::format_tag::ba);
    const memory::desc result({rows, columns}, memory::data_type::f32, memory::format_tag::ab);
#if DNNL_VERSION_MAJOR < 3
    const dnnl::matmul::primitive_desc plan({left, right, result}, engine);
#else
    const dnnl::matmul::primitive_desc plan(engine, left, right, result);
#endif
    stream.run(dnnl::matmul(plan),
               {{DNNL_ARG_SRC, memory(left, engine, const_cast<float*>(a))},
                {DNNL_ARG_WEIGHTS, memory(right, engine, const_cast<float*>(b))},
                {DNNL_ARG_DST, memory(result, engine, y)}});
}

bool evaluate(const ExtComExampleGram&, ov::TensorVector& outputs, const ov::TensorVector& inputs) {
    if (inputs[0].get_element_type() != ov::element::f32) {
        return false;
    }
    const size_t rows = inputs[0].get_shape()[0], width = inputs[0].get_shape()[1];
    outputs[0].set_shape({rows, rows});
    const auto* x = static_cast<const float*>(inputs[0].data());
    auto* y = static_cast<float*>(outputs[0].data());
    if (rows * width == 0) {
        std::fill_n(y, rows * rows, 0.0f);
        return true;
    }
    ov::parallel_nt(rows * rows * width < (1 << 18) ? 1 : 0, [&](int thread, int team) {
        size_t first = 0, last = 0;
        ov::splitter(rows, team, thread, first, last);
        if (first < last) {
            multiply(x + first * width, x, y + first * rows, last - first, rows, width);
        }
    });
    return true;
}
OPWRIGHT_REGISTER_CPU_KERNEL(ExtComExampleGram, evaluate);

}  // namespace
}  // namespace opwright

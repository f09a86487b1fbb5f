// Calling oneDNN from OpenVINO's threads. It needs oneDNN's development files, such as Debian's libdnnl-dev.
#pragma once

#include <oneapi/dnnl/dnnl.hpp>

#if DNNL_CPU_RUNTIME == DNNL_RUNTIME_OMP
#    include <omp.h>
#endif

namespace opwright {

// A stream whose primitives run on the calling thread alone, for as long as it lives. oneDNN's own threads would be a
// second pool, which competes with OpenVINO's.
class SerialStream {
public:
    SerialStream() {
#if DNNL_CPU_RUNTIME == DNNL_RUNTIME_OMP
        m_threads = omp_get_max_threads();
        omp_set_num_threads(1);
#endif
    }
    SerialStream(const SerialStream&) = delete;
    ~SerialStream() {
#if DNNL_CPU_RUNTIME == DNNL_RUNTIME_OMP
        omp_set_num_threads(m_threads);
#endif
    }

    static const dnnl::engine& engine() {
        static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
        return cpu;
    }
    void run(const dnnl::primitive& primitive, const std::unordered_map<int, dnnl::memory>& arguments) {
        primitive.execute(m_stream, arguments);
        m_stream.wait();
    }

private:
    dnnl::stream m_stream{engine()};
    [[maybe_unused]] int m_threads = 1;
};

}  // namespace opwright

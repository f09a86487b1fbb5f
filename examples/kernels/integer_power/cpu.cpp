// The exponent's bits become a straight run of multiplications, written once for each exponent.
#include <xbyak/xbyak.h>

#include <map>
#include <mutex>

#include "op.hpp"
#include "support/elementwise.hpp"
#include "support/isa.hpp"
#include "support/vector_math.hpp"

namespace opwright {
namespace {

constexpr int64_t kLargest = 16;  // beyond it, the roundings of the products add up

// void(const float* x, float* y, size_t vectors), for vectors > 0. Its arguments arrive in rdi, rsi and rdx.
struct Power : Xbyak::CodeGenerator {
    explicit Power(int64_t n) : CodeGenerator(4096, Xbyak::DontSetProtectRWE) {
        const Xbyak::Label next = L();
        vmovups(ymm0, ptr[rdi]);
        vmovaps(ymm1, ymm0);
        for (int bit = 62 - __builtin_clzll(n); bit >= 0; --bit) {
            vmulps(ymm1, ymm1, ymm1);
            if (n >> bit & 1) {
                vmulps(ymm1, ymm1, ymm0);
            }
        }
        vmovups(ptr[rsi], ymm1);
        add(rdi, 32);
        add(rsi, 32);
        dec(rdx);
        jnz(next);
        vzeroupper();
        ret();
        setProtectModeRE();
    }
};

using Code = void (*)(const float*, float*, size_t);

// Null where the plain loop must serve.
Code code_for(int64_t n) {
    if (widest_isa() < Isa::avx2 || n < 1 || n > kLargest) {
        return nullptr;
    }
    static std::mutex mutex;
    static std::map<int64_t, Power> written;
    const std::lock_guard<std::mutex> lock(mutex);
    return written.try_emplace(n, n).first->second.getCode<Code>();
}

OPWRIGHT_SIMD void plain(const float* x, float* y, size_t count, float n) {
#pragma omp simd
    for (size_t i = 0; i < count; ++i) {
        y[i] = std::pow(x[i], n);
    }
}

bool evaluate(const ExtComExampleIntegerPower& op, ov::TensorVector& outputs, const ov::TensorVector& inputs) {
    if (inputs[0].get_element_type() != ov::element::f32) {
        return false;
    }
    const Code code = code_for(op.get_n());
    map_blocks(outputs, inputs, [&](const void* const* given, void* const* results, size_t count) {
        const auto* x = static_cast<const float*>(given[0]);
        auto* y = static_cast<float*>(results[0]);
        const size_t done = code ? count / 8 * 8 : 0;
        if (done > 0) {
            code(x, y, done / 8);
        }
        plain(x + done, y + done, count - done, static_cast<float>(op.get_n()));
    });
    return true;
}
OPWRIGHT_REGISTER_CPU_KERNEL(ExtComExampleIntegerPower, evaluate);

}  // namespace
}  // namespace opwright

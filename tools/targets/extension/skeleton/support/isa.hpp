// The instruction set that kernels run with.
// OPWRIGHT_MAX_ISA=AVX2 or SSE, in the environment, keeps them to a narrower one.
#pragma once

namespace opwright {

enum class Isa { portable, sse, avx2, avx512 };

// For a kernel that chooses its code itself, such as JIT code. OPWRIGHT_SIMD functions follow it on their own.
Isa widest_isa();

}  // namespace opwright

#include "support/isa.hpp"

#if defined(__x86_64__) && defined(__linux__) && !defined(__clang__)
// The compiler's own record of the CPU, by which the loader picks each function's copy.
extern "C" {
extern char** environ;
extern struct {
    unsigned vendor, type, subtype, features;
} __cpu_model;
extern unsigned __cpu_features2[];
int __real___cpu_indicator_init() __attribute__((weak, visibility("hidden")));
}

namespace {

__attribute__((noipa)) bool has(opwright::Isa isa) {
#    if __GNUC__ >= 12
    return isa == opwright::Isa::avx512 ? __builtin_cpu_supports("x86-64-v4") : __builtin_cpu_supports("x86-64-v3");
#    else
    return isa == opwright::Isa::avx512 ? __builtin_cpu_supports("avx512f") : __builtin_cpu_supports("avx2");
#    endif
}

// Which bit stands for an instruction set depends on the compiler's version, so each is tried.
void hide(opwright::Isa isa) {
    for (unsigned bit = 0; has(isa); ++bit) {
        unsigned& word = bit < 32 ? __cpu_model.features : __cpu_features2[bit / 32 - 1];
        const unsigned before = word;
        word &= ~(1u << bit % 32);
        word = has(isa) ? before : word;
    }
}

// It runs while the library is still being loaded, when getenv cannot be called yet.
bool is_set(const char* setting) {
    for (char** entry = environ; entry && *entry; ++entry) {
        for (unsigned i = 0; (*entry)[i] == setting[i]; ++i) {
            if (setting[i] == 0) {
                return true;
            }
        }
    }
    return false;
}

}  // namespace

// The linker's --wrap sends every request for that record here.
extern "C" int __wrap___cpu_indicator_init() {
    const int result = __real___cpu_indicator_init();
    const bool sse = is_set("OPWRIGHT_MAX_ISA=SSE");
    if (sse || is_set("OPWRIGHT_MAX_ISA=AVX2")) {
        hide(opwright::Isa::avx512);
    }
    if (sse) {
        hide(opwright::Isa::avx2);
    }
    return result;
}

opwright::Isa opwright::widest_isa() {
    static const Isa widest = [] {
        __builtin_cpu_init();
        return has(Isa::avx512) ? Isa::avx512 : has(Isa::avx2) ? Isa::avx2 : Isa::sse;
    }();
    return widest;
}
#else
opwright::Isa opwright::widest_isa() {
    return Isa::portable;
}
#endif

extern "C" __attribute__((visibility("default"))) const char* opwright_instruction_set() {
    const char* const names[] = {"portable code", "SSE", "AVX2", "AVX-512"};
    return names[static_cast<int>(opwright::widest_isa())];
}

// The vector loops behind LineKernel: reductions and scans of one block of a tensor.
#pragma once

#include <algorithm>
#include <cstring>

#include "support/broadcast.hpp"
#include "support/lines.hpp"
#include "support/vector_math.hpp"

// A helper joins each instruction set's copy of its caller only if it is inlined.
#define OPWRIGHT_INLINE __attribute__((always_inline)) inline

namespace opwright::folds {
namespace {

// Contiguous elements, as [slabs][steps][width]. Its slabs * width lines run along the steps.
struct Box {
    size_t slabs, steps, width;

    size_t size() const {
        return slabs * steps * width;
    }
};

struct Sum {
    using Total = double;
    static constexpr Total start = 0;
    template <class T>
    OPWRIGHT_INLINE static void add(T& total, const T& term) {
        total += term;
    }
};

// In double, since a float that overflows on the way would never come back.
struct Product {
    using Total = double;
    static constexpr Total start = 1;
    template <class T>
    OPWRIGHT_INLINE static void add(T& total, const T& term) {
        total *= term;
    }
};

template <int sign>
struct Extreme {
    using Total = float;
    static constexpr Total start = -sign * INFINITY;
    template <class T>
    OPWRIGHT_INLINE static void add(T& total, const T& term) {
        total = (sign > 0 ? term > total : term < total) | (term != term) ? term : total;
    }
};

using Floats = float __attribute__((vector_size(16)));
using Doubles = double __attribute__((vector_size(32)));
using WideFloats = float __attribute__((vector_size(32)));

OPWRIGHT_INLINE void load(const float* x, Doubles& v) {
    v = Doubles{x[0], x[1], x[2], x[3]};
}
OPWRIGHT_INLINE void load(const float* x, WideFloats& v) {
    std::memcpy(&v, x, sizeof v);
}

// Four named vectors hide the latency of one addition. An array of them would be kept in memory.
template <class F, class Total = typename F::Total>
OPWRIGHT_INLINE Total reduce_row(const float* x, size_t steps, Total total) {
    using Vector = std::conditional_t<std::is_same_v<Total, double>, Doubles, WideFloats>;
    constexpr size_t lanes = sizeof(Vector) / sizeof(Total);
    size_t step = 0;
    if (steps >= 4 * lanes) {
        Vector a, b, c, d, v;
        load(x, a), load(x + lanes, b), load(x + 2 * lanes, c), load(x + 3 * lanes, d);
        for (step = 4 * lanes; step + 4 * lanes <= steps; step += 4 * lanes) {
            load(x + step, v), F::add(a, v);
            load(x + step + lanes, v), F::add(b, v);
            load(x + step + 2 * lanes, v), F::add(c, v);
            load(x + step + 3 * lanes, v), F::add(d, v);
        }
        F::add(a, b), F::add(c, d), F::add(a, c);
        for (; step + lanes <= steps; step += lanes) {
            load(x + step, v), F::add(a, v);
        }
        for (size_t lane = 0; lane < lanes; ++lane) {
            F::add(total, Total{a[lane]});
        }
    }
    for (; step < steps; ++step) {
        F::add(total, Total{x[step]});
    }
    return total;
}

template <class F, class Total = typename F::Total>
OPWRIGHT_INLINE void reduce_with(const float* x, Box box, Total* totals) {
    for (size_t slab = 0; slab < box.slabs; ++slab, totals += box.width) {
        if (box.width == 1) {
            *totals = reduce_row<F>(x + slab * box.steps, box.steps, *totals);
            continue;
        }
        for (size_t step = 0; step < box.steps; ++step, x += box.width) {
#pragma omp simd
            for (size_t lane = 0; lane < box.width; ++lane) {
                F::add(totals[lane], Total{x[lane]});
            }
        }
    }
}

// What each line of a tile has gathered so far. A logsumexp is peak + log1p(total).
struct State {
    double totals[kBlock];
    float peaks[kBlock];

    void reset(Fold fold, size_t lines) {
        std::fill_n(totals, lines, fold == Fold::product ? Product::start : Sum::start);
        std::fill_n(peaks, lines, fold == Fold::minimum ? Extreme<-1>::start : Extreme<1>::start);
    }
    float value(Fold fold, size_t line) const {
        if (fold == Fold::logsumexp) {
            return peaks[line] + std::log1p(static_cast<float>(totals[line]));
        }
        return fold == Fold::sum || fold == Fold::product ? static_cast<float>(totals[line]) : peaks[line];
    }
    void merge(Fold fold, size_t line, const State& other) {
        (fold == Fold::product ? Product::add<double> : Sum::add<double>)(totals[line], other.totals[line]);
        (fold == Fold::minimum ? Extreme<-1>::add<float> : Extreme<1>::add<float>)(peaks[line], other.peaks[line]);
    }
};

OPWRIGHT_SIMD void reduce(Fold fold, const float* x, Box box, State& state) {
    switch (fold) {
        case Fold::sum:
            return reduce_with<Sum>(x, box, state.totals);
        case Fold::product:
            return reduce_with<Product>(x, box, state.totals);
        case Fold::maximum:
            return reduce_with<Extreme<1>>(x, box, state.peaks);
        default:
            return reduce_with<Extreme<-1>>(x, box, state.peaks);
    }
}

// Gives each element the value of its line.
OPWRIGHT_SIMD void spread(const float* values, Box box, float* y) {
    for (size_t slab = 0; slab < box.slabs; ++slab, values += box.width) {
        if (box.width == 1) {
            const float value = *values;
#pragma omp simd
            for (size_t step = 0; step < box.steps; ++step) {
                y[slab * box.steps + step] = value;
            }
            continue;
        }
        for (size_t step = 0; step < box.steps; ++step, y += box.width) {
#pragma omp simd
            for (size_t lane = 0; lane < box.width; ++lane) {
                y[lane] = values[lane];
            }
        }
    }
}

// Four elements are scanned among themselves, so that the running total waits for one operation in four.
template <class F, bool reverse>
OPWRIGHT_INLINE void scan_row(const float* x, float* y, size_t steps, double& total) {
    constexpr double none = F::start;
    Doubles carried{total, total, total, total};
    size_t done = 0;
    for (; done + 4 <= steps; done += 4) {
        const size_t at = reverse ? steps - done - 4 : done;
        Doubles v{x[at], x[at + 1], x[at + 2], x[at + 3]};
        F::add(v, reverse ? Doubles{v[1], none, v[3], none} : Doubles{none, v[0], none, v[2]});
        F::add(v, reverse ? Doubles{v[2], v[2], none, none} : Doubles{none, none, v[1], v[1]});
        const double whole = v[reverse ? 0 : 3];
        F::add(v, carried);
        F::add(carried, Doubles{whole, whole, whole, whole});
        const Floats narrowed = __builtin_convertvector(v, Floats);
        std::memcpy(y + at, &narrowed, sizeof narrowed);
    }
    double running = carried[0];
    for (; done < steps; ++done) {
        const size_t at = reverse ? steps - 1 - done : done;
        F::add(running, double{x[at]});
        y[at] = static_cast<float>(running);
    }
    total = running;
}

// Takes `count` steps of `stride` elements, so that a total is loaded and stored only once for them all.
template <class F, ptrdiff_t count>
OPWRIGHT_INLINE void scan_across(const float* x, float* y, size_t width, ptrdiff_t stride, double* totals) {
    // The processor does not foresee four streams within one page, so the next steps are asked for.
    const bool is_narrow = count > 1 && stride == static_cast<ptrdiff_t>(width) && width < 1024;
    size_t lane = 0;
    for (; lane + 4 <= width; lane += 4) {
        if (is_narrow) {
            __builtin_prefetch(x + count * (width + lane));
            __builtin_prefetch(y + count * (width + lane), 1);
        }
        Doubles running;
        std::memcpy(&running, totals + lane, sizeof running);
#pragma GCC unroll 4
        for (ptrdiff_t step = 0; step < count; ++step) {
            const float* given = x + lane + step * stride;
            F::add(running, Doubles{given[0], given[1], given[2], given[3]});
            const Floats narrowed = __builtin_convertvector(running, Floats);
            std::memcpy(y + lane + step * stride, &narrowed, sizeof narrowed);
        }
        std::memcpy(totals + lane, &running, sizeof running);
    }
    for (; lane < width; ++lane) {
        double running = totals[lane];
#pragma GCC unroll 4
        for (ptrdiff_t step = 0; step < count; ++step) {
            F::add(running, double{(x + lane)[step * stride]});
            (y + lane)[step * stride] = static_cast<float>(running);
        }
        totals[lane] = running;
    }
}

template <class F>
OPWRIGHT_INLINE void scan_with(const float* x, float* y, Box box, size_t pitch, bool reverse, double* totals) {
    const auto stride = static_cast<ptrdiff_t>(pitch) * (reverse ? -1 : 1);
    for (size_t slab = 0; slab < box.slabs; ++slab, totals += box.width) {
        const size_t first = slab * box.steps * pitch;
        if (pitch == 1) {
            reverse ? scan_row<F, true>(x + first, y + first, box.steps, *totals)
                    : scan_row<F, false>(x + first, y + first, box.steps, *totals);
            continue;
        }
        for (size_t step = 0; step < box.steps;) {
            const size_t at = first + (reverse ? box.steps - 1 - step : step) * pitch;
            const bool several = step + 4 <= box.steps;
            several ? scan_across<F, 4>(x + at, y + at, box.width, stride, totals)
                    : scan_across<F, 1>(x + at, y + at, box.width, stride, totals);
            step += several ? 4 : 1;
        }
    }
}

// Calls visit(line's state, element) on every element, each line in order.
template <class T, class Visit>
OPWRIGHT_INLINE void in_order(Box box, bool reverse, T* states, const Visit& visit) {
    for (size_t slab = 0; slab < box.slabs; ++slab, states += box.width) {
        const size_t first = slab * box.steps * box.width;
        if (box.width == 1) {
            T state = *states;
            for (size_t step = 0; step < box.steps; ++step) {
                visit(state, first + (reverse ? box.steps - 1 - step : step));
            }
            *states = state;
            continue;
        }
        for (size_t step = 0; step < box.steps; ++step) {
            const size_t at = first + (reverse ? box.steps - 1 - step : step) * box.width;
#pragma omp simd
            for (size_t lane = 0; lane < box.width; ++lane) {
                visit(states[lane], at + lane);
            }
        }
    }
}

// Only two cheap walks wait for their own results; exp and log1p run over the whole block.
OPWRIGHT_INLINE void scan_logsumexp(const float* x, float* y, Box box, bool reverse, State& state) {
    // The peak moves only for a step this large. Each move rounds the total, and slowly rising values would add those
    // up.
    constexpr float kRise = 0.5f, kVanishes = -87;
    float gaps[kBlock], terms[kBlock], scales[kBlock];
    in_order(box, reverse, state.peaks, [&](float& peak, size_t at) __attribute__((always_inline)) {
        const float value = x[at], before = peak;
        gaps[at] = value == before ? 0 : value - before;
        y[at] = peak = value - kRise > before ? value : before;
    });
    const size_t size = box.size();
#pragma omp simd
    for (size_t at = 0; at < size; ++at) {
        const bool moved = (gaps[at] > 0) & (y[at] == x[at]);
        const float exponent = moved ? -gaps[at] : gaps[at];
        const float term = std::exp(exponent < kVanishes ? 0 : exponent);  // beyond it, exp takes its scalar path
        terms[at] = exponent < kVanishes ? 0 : term;
        scales[at] = moved ? terms[at] : 1;
    }
    in_order(box, reverse, state.totals, [&](double& total, size_t at) __attribute__((always_inline)) {
        total = total * scales[at] + terms[at];
        terms[at] = static_cast<float>(total);
    });
#pragma omp simd
    for (size_t at = 0; at < size; ++at) {
        y[at] += std::log1p(terms[at]);
    }
}

// The box's steps lie `pitch` elements apart. A logsumexp takes only a contiguous block.
OPWRIGHT_SIMD void scan(Fold fold, const float* x, float* y, Box box, size_t pitch, bool reverse, State& state) {
    switch (fold) {
        case Fold::sum:
            return scan_with<Sum>(x, y, box, pitch, reverse, state.totals);
        case Fold::product:
            return scan_with<Product>(x, y, box, pitch, reverse, state.totals);
        default:
            return scan_logsumexp(x, y, box, reverse, state);
    }
}

// Turns an inclusive scan into an exclusive one, given each line's value before the block.
void shift(const float* before, Box box, bool reverse, float* y) {
    const size_t kept = (box.steps - 1) * box.width;
    for (size_t slab = 0; slab < box.slabs; ++slab, before += box.width, y += kept + box.width) {
        std::memmove(reverse ? y : y + box.width, reverse ? y + box.width : y, kept * sizeof(float));
        std::copy_n(before, box.width, reverse ? y + kept : y);
    }
}

}  // namespace
}  // namespace opwright::folds

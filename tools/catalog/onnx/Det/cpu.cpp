// Small matrices are eliminated side by side, one in each vector lane. Larger ones take a blocked LU, one at a time.
#include <algorithm>
#include <cstring>
#include <vector>

#include "op.hpp"
#include "openvino/core/parallel.hpp"
#include "support/vector_math.hpp"

namespace opwright {
namespace {

constexpr size_t kLanes = 16;
constexpr size_t kLargestSmall = 16;  // more pivots than this could overflow a double on the way
constexpr size_t kPanel = 16;
constexpr size_t kElementsPerThread = 8192;

// Products of floats are exact in double, so these lose less than an elimination in float.
OPWRIGHT_SIMD void by_formula(const float* x, float* y, size_t count, size_t size) {
    if (size == 2) {
#pragma omp simd
        for (size_t i = 0; i < count; ++i) {
            y[i] = static_cast<float>(double{x[4 * i]} * x[4 * i + 3] - double{x[4 * i + 1]} * x[4 * i + 2]);
        }
        return;
    }
    for (size_t i = 0; i < count; ++i, x += 9) {
        const double first = double{x[4]} * x[8] - double{x[5]} * x[7];
        const double second = double{x[3]} * x[8] - double{x[5]} * x[6];
        const double third = double{x[3]} * x[7] - double{x[4]} * x[6];
        y[i] = static_cast<float>(x[0] * first - x[1] * second + x[2] * third);
    }
}

// Up to kLanes matrices. Each lane has its own pivots, so rows are swapped by selection.
OPWRIGHT_SIMD void side_by_side(const float* x, float* y, size_t count, size_t size) {
    alignas(64) float a[kLargestSmall * kLargestSmall][kLanes];
    for (size_t lane = 0; lane < kLanes; ++lane) {
        const float* matrix = x + std::min(lane, count - 1) * size * size;
#pragma GCC unroll 4
        for (size_t i = 0; i < size * size; ++i) {
            a[i][lane] = matrix[i];
        }
    }
    double products[kLanes];
    std::fill_n(products, kLanes, 1.0);
    for (size_t k = 0; k < size; ++k) {
        auto* top = a + k * size;
        float pivots[kLanes], best[kLanes], divisors[kLanes];
        std::copy_n(top[k], kLanes, pivots);
        std::fill_n(best, kLanes, static_cast<float>(k));
        for (size_t row = k + 1; row < size; ++row) {
            const auto position = static_cast<float>(row);
#pragma omp simd
            for (size_t lane = 0; lane < kLanes; ++lane) {
                const float value = a[row * size + k][lane];
                const bool larger = (std::fabs(value) > std::fabs(pivots[lane])) | (value != value);
                pivots[lane] = larger ? value : pivots[lane];
                best[lane] = larger ? position : best[lane];
            }
        }
        const auto diagonal = static_cast<float>(k);
#pragma omp simd
        for (size_t lane = 0; lane < kLanes; ++lane) {
            products[lane] *= best[lane] == diagonal ? pivots[lane] : -pivots[lane];
            divisors[lane] = pivots[lane] == 0 ? INFINITY : pivots[lane];
        }
        for (size_t row = k + 1; row < size; ++row) {
            auto* own = a + row * size;
            const auto position = static_cast<float>(row);
            for (size_t column = k; column < size; ++column) {
#pragma omp simd
                for (size_t lane = 0; lane < kLanes; ++lane) {
                    const float upper = top[column][lane], lower = own[column][lane];
                    top[column][lane] = best[lane] == position ? lower : upper;
                    own[column][lane] = best[lane] == position ? upper : lower;
                }
            }
        }
        for (size_t row = k + 1; row < size; ++row) {
            auto* own = a + row * size;
            float factors[kLanes];
#pragma omp simd
            for (size_t lane = 0; lane < kLanes; ++lane) {
                factors[lane] = own[k][lane] / divisors[lane];
            }
            for (size_t column = k + 1; column < size; ++column) {
#pragma omp simd
                for (size_t lane = 0; lane < kLanes; ++lane) {
                    own[column][lane] -= factors[lane] * top[column][lane];
                }
            }
        }
    }
    for (size_t lane = 0; lane < count; ++lane) {
        y[lane] = static_cast<float>(products[lane]) + 0.0f;  // never -0
    }
}

using Vector = float __attribute__((vector_size(32), aligned(4), may_alias));

// Eliminates the kPanel columns from `first` on, leaving their factors in place, and solves the rows beside them.
// `a` has rows of `stride` floats. The product of the pivots goes into fraction * 2^exponent.
OPWRIGHT_SIMD void factor_panel(float* a, size_t rows, size_t stride, size_t first, double& fraction, int& exponent) {
    const size_t end = std::min(first + kPanel, rows);
    for (size_t k = first; k < end; ++k) {
        // The bits of a magnitude sort as it does, with NaN last. With the row beside them, the search has no branch.
        uint64_t largest = 0;
        for (size_t row = k; row < rows; ++row) {
            uint32_t bits;
            std::memcpy(&bits, a + row * stride + k, sizeof bits);
            largest = std::max(largest, uint64_t{bits << 1} << 32 | row);
        }
        const size_t best = largest & UINT32_MAX;
        float* top = a + k * stride;
        for (size_t column = first; best != k && column < stride; column += 8) {
            const Vector upper = *reinterpret_cast<Vector*>(top + column);
            *reinterpret_cast<Vector*>(top + column) = *reinterpret_cast<Vector*>(a + best * stride + column);
            *reinterpret_cast<Vector*>(a + best * stride + column) = upper;
        }
        fraction *= top[k] * (1.0 - 2.0 * (best != k));
        if (k % 4 == 0 && std::isfinite(fraction)) {
            int shift = 0;
            fraction = std::frexp(fraction, &shift);
            exponent += shift;
        }
        static constexpr float kAfter[2 * kPanel] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
                                                     1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
        const auto* after = reinterpret_cast<const Vector*>(kAfter + kPanel - 1 - (k - first));
        const auto* panel = reinterpret_cast<const Vector*>(top + first);
        const Vector low = after[0] * panel[0], high = after[1] * panel[1];
        const float pivot = top[k] == 0 ? INFINITY : top[k];
        for (size_t row = k + 1; row < rows; ++row) {
            float* own = a + row * stride;
            const float factor = own[k] / pivot;
            *reinterpret_cast<Vector*>(own + first) -= factor * low;
            *reinterpret_cast<Vector*>(own + first + 8) -= factor * high;
            own[k] = factor;
        }
    }
    for (size_t row = first + 1; row < end; ++row) {
        for (size_t column = first + kPanel; column < stride; column += 16) {
            auto* own = reinterpret_cast<Vector*>(a + row * stride + column);
            Vector low = own[0], high = own[1];
            for (size_t k = first; k < row; ++k) {
                const auto* top = reinterpret_cast<const Vector*>(a + k * stride + column);
                low -= a[row * stride + k] * top[0];
                high -= a[row * stride + k] * top[1];
            }
            own[0] = low;
            own[1] = high;
        }
    }
}

// Subtracts the panel's product from the four rows that start at `row`, in tiles that stay in registers.
OPWRIGHT_SIMD void update_rows(float* a, size_t columns, size_t stride, size_t first, size_t row) {
    float* rows = a + row * stride;
    for (size_t column = first + kPanel; column < columns; column += 16) {
        Vector tile[8];
#pragma GCC unroll 8
        for (size_t i = 0; i < 8; ++i) {
            tile[i] = *reinterpret_cast<Vector*>(rows + i / 2 * stride + column + i % 2 * 8);
        }
        for (size_t k = first; k < first + kPanel; ++k) {
            const auto* top = reinterpret_cast<const Vector*>(a + k * stride + column);
#pragma GCC unroll 8
            for (size_t i = 0; i < 8; ++i) {
                tile[i] -= rows[i / 2 * stride + k] * top[i % 2];
            }
        }
#pragma GCC unroll 8
        for (size_t i = 0; i < 8; ++i) {
            *reinterpret_cast<Vector*>(rows + i / 2 * stride + column + i % 2 * 8) = tile[i];
        }
    }
}

// `buffer` holds the matrix with zeros after its last row and column, so that no loop has a tail.
float blocked(const float* x, size_t size, std::vector<float>& buffer, bool threaded) {
    const size_t stride = ((size + 15) / 16 | 1) * 16;  // an odd number of cache lines spreads a column over the cache
    buffer.resize((size + 3) * stride);
    float* a = buffer.data();
    for (size_t row = 0; row < size + 3; ++row) {
        const size_t given = row < size ? size : 0;
        std::fill(std::copy_n(x + given * row, given, a + row * stride), a + (row + 1) * stride, 0.0f);
    }
    double fraction = 1;
    int exponent = 0;
    for (size_t first = 0; first < size; first += kPanel) {
        factor_panel(a, size, stride, first, fraction, exponent);
        const size_t below = size - std::min(size, first + kPanel);
        ov::parallel_nt(threaded && below * below > 2 * kElementsPerThread ? 0 : 1, [&](int thread, int team) {
            size_t begin = 0, end = 0;
            ov::splitter((below + 3) / 4, team, thread, begin, end);
            for (size_t group = begin; group < end; ++group) {
                update_rows(a, size, stride, first, first + kPanel + 4 * group);
            }
        });
    }
    return static_cast<float>(std::ldexp(fraction, exponent)) + 0.0f;
}

bool evaluate(const ExtDet&, ov::TensorVector& outputs, const ov::TensorVector& inputs) {
    const auto& shape = inputs[0].get_shape();
    const size_t rank = shape.size();
    if (inputs[0].get_element_type() != ov::element::f32 || rank < 2 || shape[rank - 2] != shape[rank - 1]) {
        return false;
    }
    outputs[0].set_shape(ov::Shape(shape.begin(), shape.end() - 2));
    const size_t size = shape.back(), count = outputs[0].get_size();
    if (count == 0) {
        return true;
    }
    const auto* x = static_cast<const float*>(inputs[0].data());
    auto* y = static_cast<float*>(outputs[0].data());
    const size_t threads = std::clamp<size_t>(inputs[0].get_size() / kElementsPerThread, 1, parallel_get_max_threads());
    ov::parallel_nt(static_cast<int>(std::min(threads, count)), [&](int thread, int team) {
        size_t first = 0, last = 0;
        ov::splitter(count, team, thread, first, last);
        if (size == 2 || size == 3) {
            by_formula(x + first * size * size, y + first, last - first, size);
        } else if (size <= kLargestSmall) {
            for (; first < last; first += kLanes) {
                side_by_side(x + first * size * size, y + first, std::min(kLanes, last - first), size);
            }
        } else {
            std::vector<float> buffer;
            for (; first < last; ++first) {
                y[first] = blocked(x + first * size * size, size, buffer, count < threads);
            }
        }
    });
    return true;
}
OPWRIGHT_REGISTER_CPU_KERNEL(ExtDet, evaluate);

}  // namespace
}  // namespace opwright

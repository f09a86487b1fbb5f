#pragma once

#include <cmath>
#include <cstddef>

namespace ov::reference {
template <class T>
void erf(const T* x, T* y, size_t count) {
    for (size_t at = 0; at < count; ++at) {
        y[at] = static_cast<T>(std::erf(x[at]));
    }
}
}  // namespace ov::reference

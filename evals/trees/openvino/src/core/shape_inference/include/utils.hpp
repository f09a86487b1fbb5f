#pragma once

namespace ov {
template <class TShape>
using result_shape_t = TShape;
}  // namespace ov

#include "core/operator_set.hpp"

namespace ov::frontend::onnx {
const char* MICROSOFT_DOMAIN = "com.microsoft";
}  // namespace ov::frontend::onnx

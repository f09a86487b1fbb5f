#include "src/Dialect/ONNX/ONNXOps/OpHelper.hpp"

//===----------------------------------------------------------------------===//
// Abs
//===----------------------------------------------------------------------===//

LogicalResult ONNXAbsOp::inferShapes(
    std::function<void(Region &)> doShapeInference) {
  return inferShapeForUnaryOps(this->getOperation());
}

//===----------------------------------------------------------------------===//
// Tanh
//===----------------------------------------------------------------------===//

LogicalResult ONNXTanhOp::inferShapes(
    std::function<void(Region &)> doShapeInference) {
  return inferShapeForUnaryOps(this->getOperation());
}

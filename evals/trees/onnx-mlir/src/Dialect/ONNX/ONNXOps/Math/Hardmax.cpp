#include "src/Dialect/ONNX/ONNXOps/OpHelper.hpp"

LogicalResult ONNXHardmaxOp::verify() {
  if (!hasShapeAndRank(getInput()))
    return success();
  int64_t rank = getRank(getInput().getType());
  if (getAxis() < -rank || getAxis() >= rank)
    return emitOpError("axis ") << getAxis() << " is outside a rank of " << rank;
  return success();
}

LogicalResult ONNXHardmaxOp::inferShapes(
    std::function<void(Region &)> doShapeInference) {
  return inferShapeForUnaryOps(this->getOperation());
}

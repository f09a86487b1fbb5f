// clang-format off
using ONNXLoopOpShapeHelper = ONNXUnimplementedOpShapeHelper;

using ONNXAbsOpShapeHelper = ONNXUnaryOpShapeHelper;
using ONNXHardmaxOpShapeHelper = ONNXUnaryOpShapeHelper;
using ONNXTanhOpShapeHelper = ONNXUnaryOpShapeHelper;

// An op of this kind specialises computeShape(), which calls setOutputDims().
using ONNXCompressOpShapeHelper = ONNXNonSpecificOpShapeHelper<mlir::ONNXCompressOp>;
// clang-format on

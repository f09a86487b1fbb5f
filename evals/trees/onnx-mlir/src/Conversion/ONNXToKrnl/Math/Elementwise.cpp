#include "src/Conversion/ONNXToKrnl/Math/Elementwise.hpp"

//===----------------------------------------------------------------------===//
// Scalar unary ops for lowering ONNXAbsOp
//===----------------------------------------------------------------------===//

template <>
GenOpMix getGenOpMix<ONNXAbsOp>(Type t, Operation *op) {
  return {{GenericOps::AbsGop, 1}};
}

template <>
Value emitScalarOpFor<ONNXAbsOp>(ConversionPatternRewriter &rewriter,
    Location loc, Operation *op, Type elementType,
    ArrayRef<Value> scalarOperands) {
  MultiDialectBuilder<MathBuilder> create(rewriter, loc);
  return create.math.abs(scalarOperands[0]);
}

//===----------------------------------------------------------------------===//
// Scalar unary ops for lowering ONNXTanhOp
//===----------------------------------------------------------------------===//

template <>
GenOpMix getGenOpMix<ONNXTanhOp>(Type t, Operation *op) {
  return {{GenericOps::TrigHyperbolicGop, 1}};
}

template <>
Value emitScalarOpFor<ONNXTanhOp>(ConversionPatternRewriter &rewriter,
    Location loc, Operation *op, Type elementType,
    ArrayRef<Value> scalarOperands) {
  MultiDialectBuilder<MathBuilder> create(rewriter, loc);
  return create.math.tanh(scalarOperands[0]);
}

bool checkFusibleOp(Operation *useOp) {
  return enqueueFusibleOp<mlir::ONNXAbsOp, mlir::ONNXTanhOp>(useOp);
}

void populateLoweringONNXElementwiseOpPattern(RewritePatternSet &patterns,
    TypeConverter &typeConverter, MLIRContext *ctx) {
#define ELEMENTWISE_UNARY(_OP_TYPE)                                            \
  patterns.insert<ONNXElementwiseUnaryOpLowering<_OP_TYPE>>(typeConverter, ctx);
#include "src/Conversion/ONNXToKrnl/Math/Elementwise.hpp"
}

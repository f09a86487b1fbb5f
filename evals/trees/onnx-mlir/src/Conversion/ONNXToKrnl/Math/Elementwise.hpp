#ifdef ELEMENTWISE_UNARY
ELEMENTWISE_UNARY(mlir::ONNXAbsOp)
ELEMENTWISE_UNARY(mlir::ONNXTanhOp)
#else

template <>
struct ScalarOp<mlir::ONNXAbsOp> {
  using FOp = CustomScalarOp;
  using IOp = NotSuportedScalarOp;
};
DECL_EMIT_SCALAR_OP_FOR(mlir::ONNXAbsOp)

template <>
struct ScalarOp<mlir::ONNXTanhOp> {
  using FOp = CustomScalarOp;
  using IOp = NotSuportedScalarOp;
};
DECL_EMIT_SCALAR_OP_FOR(mlir::ONNXTanhOp)

#endif

struct MathBuilder {
  mlir::Value abs(mlir::Value x) const;
  mlir::Value exp(mlir::Value x) const;
  mlir::Value log(mlir::Value x) const;
  mlir::Value neg(mlir::Value x) const;
  mlir::Value tanh(mlir::Value x) const;
  mlir::Value add(mlir::Value a, mlir::Value b) const;
  mlir::Value div(mlir::Value a, mlir::Value b) const;
  mlir::Value eq(mlir::Value a, mlir::Value b) const;
  mlir::Value max(mlir::Value a, mlir::Value b) const;
  mlir::Value min(mlir::Value a, mlir::Value b) const;
  mlir::Value mul(mlir::Value a, mlir::Value b) const;
  mlir::Value sgt(mlir::Value a, mlir::Value b) const;
  mlir::Value slt(mlir::Value a, mlir::Value b) const;
  mlir::Value sub(mlir::Value a, mlir::Value b) const;
  mlir::Value select(mlir::Value test, mlir::Value a, mlir::Value b) const;
  mlir::Value constant(mlir::Type type, double value) const;
};

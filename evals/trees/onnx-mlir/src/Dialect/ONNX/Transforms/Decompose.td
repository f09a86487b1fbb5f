def ReduceL1OpPattern
    : Pat<(ONNXReduceL1Op $x, $axes), (ONNXReduceSumOp (ONNXAbsOp $x), $axes)>;

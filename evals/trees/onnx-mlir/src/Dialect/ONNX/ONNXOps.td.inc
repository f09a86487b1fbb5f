def ONNXAbsOp:ONNX_Op<"Abs", [Pure]> {
  let arguments = (ins AnyTensor:$X);
  let results = (outs AnyTensor:$Y);
}

def ONNXBinarizerOp:ONNX_Op<"Binarizer", [Pure]> {
  let arguments = (ins AnyTensor:$X,
    DefaultValuedAttr<F32Attr, "0.0">:$threshold);
  let results = (outs AnyTensor:$Y);
}

def ONNXDetOp:ONNX_Op<"Det", [Pure]> {
  let arguments = (ins AnyTensor:$X);
  let results = (outs AnyTensor:$Y);
}

def ONNXHardSwishOp:ONNX_Op<"HardSwish", [Pure]> {
  let arguments = (ins AnyTensor:$X);
  let results = (outs AnyTensor:$Y);
}

def ONNXHardmaxOp:ONNX_Op<"Hardmax", [Pure]> {
  let hasVerifier = 1;
  let arguments = (ins AnyTensor:$input,
    DefaultValuedAttr<SI64Attr, "-1">:$axis);
  let results = (outs AnyTensor:$Y);
}

def ONNXLogSoftmaxOp:ONNX_Op<"LogSoftmax", [Pure]> {
  let arguments = (ins AnyTensor:$input,
    DefaultValuedAttr<SI64Attr, "-1">:$axis);
  let results = (outs AnyTensor:$Y);
}

def ONNXReduceL1Op:ONNX_Op<"ReduceL1", [Pure]> {
  let arguments = (ins AnyTensor:$data, AnyTensor:$axes);
  let results = (outs AnyTensor:$Y);
}

def ONNXSoftsignOp:ONNX_Op<"Softsign", [Pure]> {
  let arguments = (ins AnyTensor:$input);
  let results = (outs AnyTensor:$Y);
}

def ONNXTanhOp:ONNX_Op<"Tanh", [Pure]> {
  let arguments = (ins AnyTensor:$input);
  let results = (outs AnyTensor:$Y);
}

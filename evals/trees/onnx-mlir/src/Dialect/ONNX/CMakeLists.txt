add_onnx_mlir_library(OMONNXOps
  ONNXOps/Math/ElementwiseUnary.cpp
  ONNXOps/Math/Hardmax.cpp
  )

// RUN: onnx-mlir-opt %s -split-input-file -verify-diagnostics

// -----

func.func @test_hardmax_axis(%x : tensor<2xf32>) -> tensor<*xf32> {
  // expected-error @+1 {{axis 1 is outside a rank of 1}}
  %0 = "onnx.Hardmax"(%x) {axis = 1 : si64} : (tensor<2xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

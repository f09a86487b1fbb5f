// RUN: onnx-mlir-opt %s -split-input-file --decompose-onnx | FileCheck %s

// -----

func.func @test_reducel1(%x : tensor<2x3xf32>) -> tensor<*xf32> {
  %0 = "onnx.ReduceL1"(%x) : (tensor<2x3xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
// CHECK-LABEL: func.func @test_reducel1
// CHECK: onnx.ReduceSum
}

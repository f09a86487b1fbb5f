// RUN: onnx-mlir-opt %s -split-input-file --shape-inference --convert-onnx-to-krnl --canonicalize | FileCheck %s

// -----

func.func @test_hardmax(%x : tensor<2x3xf32>) -> tensor<*xf32> {
  %0 = "onnx.Hardmax"(%x) : (tensor<2x3xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
// CHECK-LABEL: func.func @test_hardmax
// CHECK: krnl.store
}

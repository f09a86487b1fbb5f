// RUN: onnx-mlir-opt %s -split-input-file --shape-inference --convert-onnx-to-krnl --canonicalize | FileCheck %s

// -----

func.func @test_abs(%x : tensor<2x3xf32>) -> tensor<*xf32> {
  %0 = "onnx.Abs"(%x) : (tensor<2x3xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
// CHECK-LABEL: func.func @test_abs
// CHECK: math.absf
}

// -----

func.func @test_tanh(%x : tensor<2x3xf32>) -> tensor<*xf32> {
  %0 = "onnx.Tanh"(%x) : (tensor<2x3xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
// CHECK-LABEL: func.func @test_tanh
// CHECK: math.tanh
}

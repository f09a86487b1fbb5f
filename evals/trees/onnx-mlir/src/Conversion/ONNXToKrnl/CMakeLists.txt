add_onnx_mlir_library(OMONNXToKrnl
  ConvertONNXToKrnl.cpp
  Math/Elementwise.cpp
  Math/Hardmax.cpp
  )

void DecomposeONNXToONNXPass::runOnOperation() {
  target.addIllegalOp<ONNXReduceL1Op>();
  // target.addIllegalOp<ONNXLogSoftmaxOp>();
}

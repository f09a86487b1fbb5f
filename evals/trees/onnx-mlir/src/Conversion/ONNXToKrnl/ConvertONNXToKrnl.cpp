void populateONNXToKrnlConversionPattern(RewritePatternSet &patterns,
    TypeConverter &typeConverter, MLIRContext *ctx) {
  populateLoweringONNXElementwiseOpPattern(patterns, typeConverter, ctx);
  populateLoweringONNXHardmaxOpPattern(patterns, typeConverter, ctx);
}

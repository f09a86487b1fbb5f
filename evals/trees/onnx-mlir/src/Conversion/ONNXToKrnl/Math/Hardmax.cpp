#include "src/Conversion/ONNXToKrnl/ONNXToKrnlCommon.hpp"

struct ONNXHardmaxOpLowering : public OpConversionPattern<ONNXHardmaxOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult matchAndRewrite(ONNXHardmaxOp op, ONNXHardmaxOpAdaptor adaptor,
      ConversionPatternRewriter &rewriter) const final {
    int64_t rank = getRank(adaptor.getInput().getType());
    int64_t axis = op.getAxis() < 0 ? op.getAxis() + rank : op.getAxis();
    assert(axis >= 0 && axis < rank && "the verifier checks the axis");
    rewriter.replaceOp(op, emitOneHotOfLargest(adaptor.getInput(), axis));
    return success();
  }
};

void populateLoweringONNXHardmaxOpPattern(RewritePatternSet &patterns,
    TypeConverter &typeConverter, MLIRContext *ctx) {
  patterns.insert<ONNXHardmaxOpLowering>(typeConverter, ctx);
}

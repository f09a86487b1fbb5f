#include "roll_shape_inference.hpp"
#include "shape_inference.hpp"

const TRegistry registry{
    OV_OP_SHAPE_INFER_MASK_REG(op::v7::Roll, ShapeInferTA, util::bit::mask(2)),
};

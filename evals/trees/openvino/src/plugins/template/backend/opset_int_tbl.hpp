_OPENVINO_OP_REG(Erf, op::v0)
_OPENVINO_OP_REG(Identity, ov::op::v16)

_OPENVINO_OP_REG(RMS, ov::op::internal)

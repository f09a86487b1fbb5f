#pragma once

extern template bool evaluate_node<ov::op::v0::Erf>(std::shared_ptr<ov::Node> node,
                                                    ov::TensorVector& outputs,
                                                    const ov::TensorVector& inputs);

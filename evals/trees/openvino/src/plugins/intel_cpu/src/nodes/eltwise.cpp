static const Initializers initializers = {
    {ov::op::v0::Erf::get_type_info_static(), [](const auto& op, Eltwise& node) { node.algorithm = Algorithm::EltwiseErf; }},
};

enum class activation_func {
    none,
    erf,
};

struct activation : public primitive_base<activation> {
    CLDNN_DECLARE_PRIMITIVE(activation)
};

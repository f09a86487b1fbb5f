enum class ActivationFunction {
    NONE,
    ERF,
};

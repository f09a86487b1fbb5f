std::string formula(ActivationFunction function) {
    switch (function) {
    case ActivationFunction::ERF:
        return "erf(input)";
    }
}

float compute(Algorithm algorithm, float x) {
    switch (algorithm) {
    case Algorithm::EltwiseErf:
        return std::erf(x);
    }
}

bool has_emitter(Algorithm algorithm) {
    return none_of(algorithm, Algorithm::EltwiseErf);
}

def linalg_matrix_exp(matrix):
    """Halve until a Taylor series is exact, and square as often."""
    places = torch.arange(matrix.shape[-1])
    identity = (places[:, None] == places).to(matrix.dtype)
    norm = matrix.abs().sum(-2, keepdim=True).amax(-1, keepdim=True)
    halvings = torch.where(norm > 1, norm.log2().ceil().clamp(max=128), 0.0)
    small, series = matrix * torch.exp2(-halvings), identity
    for term in range(11, 0, -1):
        series = identity + small @ series / term
    return loop(halvings.max().long() + 1, lambda k, x: torch.where(k < halvings, x @ x, x), series)[0]

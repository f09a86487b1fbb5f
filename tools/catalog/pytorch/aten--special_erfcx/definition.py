def special_erfcx(x):
    size = x.abs()
    # Laplace's continued fraction, which converges quickly from 1 on. Below that, erf does not cancel yet.
    fraction = size
    for term in range(40, 0, -1):
        fraction = size + (term / 2) / fraction
    right = torch.where(size < 1, torch.exp(size * size) * (1 - torch.erf(size)), 1 / math.sqrt(math.pi) / fraction)
    return torch.where(x < 0, 2 * torch.exp(x * x) - right, right)

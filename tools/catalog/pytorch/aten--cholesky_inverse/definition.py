def cholesky_inverse(factor, upper):
    places = torch.arange(factor.shape[-1])
    return torch.cholesky_solve((places[:, None] == places).to(factor.dtype), factor, upper)

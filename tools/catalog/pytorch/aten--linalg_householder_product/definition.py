def linalg_householder_product(reflectors, taus):
    identity = torch.arange(reflectors.shape[-2])[:, None] == torch.arange(reflectors.shape[-1])
    return torch.ormqr(reflectors, taus, identity.to(reflectors.dtype).expand(reflectors.shape))

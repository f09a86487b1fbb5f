def ormqr(reflectors, taus, other, left, transpose):
    if not left:
        return ormqr(reflectors, taus, other.mT, True, not transpose).mT
    rows, count = torch.arange(reflectors.shape[-2])[:, None], taus.shape[-1]

    def reflect(step, x):
        k = (step if transpose else count - 1 - step)[None]
        normal = torch.where(rows > k, reflectors.index_select(-1, k), (rows == k).to(x.dtype))
        return x - taus.index_select(-1, k)[..., None] * normal * (normal * x).sum(-2, keepdim=True)

    return loop(count, reflect, other)[0]

def nanmedian(x):
    return nanmedian_dim(x.reshape(-1), 0, False)[0]


def nanmedian_dim(x, dim, keepdim):
    if x.ndim == 0:
        return x, torch.zeros_like(x, dtype=torch.int64)
    # Sorting puts the NaNs last only as infinities.
    keys = torch.where(x != x, math.inf, x) if x.is_floating_point() else x.long()
    count = (x == x).long().sum(dim, keepdim=True)
    middle = ((torch.where(count == 0, count + x.shape[dim], count) - 1) * 0.5).long()
    indices = keys.sort(dim=dim, stable=True)[1].gather(dim, middle)
    values = x.gather(dim, indices)
    return (values, indices) if keepdim else (values.select(dim, 0), indices.select(dim, 0))

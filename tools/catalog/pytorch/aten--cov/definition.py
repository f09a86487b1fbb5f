def cov(x, correction, fweights, aweights):
    rows = x.reshape(1, -1) if x.ndim < 2 else x
    rows = rows if rows.is_floating_point() else rows.float()
    counts = torch.ones_like(rows[0]) if fweights is None else fweights.to(rows.dtype)
    weights = counts if aweights is None else counts * aweights.to(rows.dtype)
    total = weights.sum()
    gaps = rows - (rows * weights).sum(1, keepdim=True) / total
    freedom = total - correction * (1 if aweights is None else (weights * aweights.to(rows.dtype)).sum() / total)
    result = (gaps * weights) @ gaps.mT / freedom.clamp(min=0)
    return result.reshape([]) if x.ndim < 2 or x.shape[0] == 1 else result

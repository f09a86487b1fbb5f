def median(x):
    return median_dim(x.reshape(-1), 0, False)[0]


def median_dim(x, dim, keepdim):
    values, indices = x.nanmedian(dim, keepdim)
    if x.ndim == 0 or not x.is_floating_point():
        return values, indices
    gaps = x != x
    has_gap = gaps.any(dim, keepdim)
    first_gap = (gaps.long().cumsum(dim) == 0).long().sum(dim, keepdim)
    return torch.where(has_gap, math.nan, values), torch.where(has_gap, first_gap, indices)

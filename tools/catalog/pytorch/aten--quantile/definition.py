def quantile(x, q, dim, keepdim, interpolation):
    gaps = (x != x).any() if dim is None or x.ndim == 0 else (x != x).any(dim, keepdim)
    return torch.where(gaps, math.nan, torch.nanquantile(x, q, dim, keepdim, interpolation=interpolation))

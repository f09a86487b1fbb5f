def cdist(x, y, p, compute_mode):
    gaps = (x[..., :, None, :] - y[..., None, :, :]).abs()
    if p == 0:
        return (gaps != 0).to(gaps.dtype).sum(-1)
    return gaps.amax(-1) if p == math.inf else (gaps**p).sum(-1) ** (1 / p)

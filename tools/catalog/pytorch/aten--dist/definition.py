def dist(x, y, p):
    gaps = (x - y).abs().reshape(-1)
    if p == 0:
        return (gaps != 0).to(gaps.dtype).sum()
    if abs(p) == math.inf:
        return gaps.amax(0) if p > 0 else gaps.amin(0)
    return ((gaps.float() ** p).sum() ** (1 / p)).to(gaps.dtype)

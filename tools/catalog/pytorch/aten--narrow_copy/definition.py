def narrow_copy(x, dim, start, length):
    start = start + x.shape[dim] if start < 0 else start
    return aten.slice(x, dim, start, start + length)

def kron(x, y):
    rank = max(x.ndim, y.ndim)
    outer, inner = ([*[1] * (rank - each.ndim), *each.shape] for each in (x, y))
    x = x.reshape([size for n in outer for size in (n, 1)])
    y = y.reshape([size for n in inner for size in (1, n)])
    return (x * y).reshape([n * m for n, m in zip(outer, inner, strict=True)])

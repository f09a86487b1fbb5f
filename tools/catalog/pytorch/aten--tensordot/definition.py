def tensordot(x, y, dims_x, dims_y):
    dims_x, dims_y = [dim % x.ndim for dim in dims_x], [dim % y.ndim for dim in dims_y]
    for dim_x, dim_y in zip(dims_x, dims_y, strict=True):
        # An axis of size 1 broadcasts against its partner.
        x = x.expand([torch.sym_max(n, y.shape[dim_y]) if dim == dim_x else n for dim, n in enumerate(x.shape)])
        y = y.expand([x.shape[dim_x] if dim == dim_y else n for dim, n in enumerate(y.shape)])
    rest_x = [dim for dim in range(x.ndim) if dim not in dims_x]
    rest_y = [dim for dim in range(y.ndim) if dim not in dims_y]
    outer_x, outer_y = [x.shape[dim] for dim in rest_x], [y.shape[dim] for dim in rest_y]
    inner = math.prod(x.shape[dim] for dim in dims_x)
    left = (x.permute(rest_x + dims_x) if x.ndim else x).reshape(math.prod(outer_x), inner)
    right = (y.permute(dims_y + rest_y) if y.ndim else y).reshape(inner, math.prod(outer_y))
    return (left @ right).reshape(outer_x + outer_y)

def index_reduce(x, dim, index, source, reduce, include_self):
    if x.ndim == 0:
        return index_reduce(x[None], 0, index, source.reshape(-1), reduce, include_self)[0]
    shape = [-1 if axis == dim % x.ndim else 1 for axis in range(x.ndim)]
    places = index.long().reshape(shape).expand(source.shape)
    if reduce == "mean" and not x.is_floating_point():  # PyTorch rounds it down
        return x.float().scatter_reduce(dim, places, source.float(), reduce, include_self=include_self).floor()
    return x.scatter_reduce(dim, places, source, reduce, include_self=include_self)

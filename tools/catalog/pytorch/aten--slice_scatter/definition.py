def slice_scatter(x, source, dim, start, end, step):
    places = aten.slice(torch.arange(x.shape[dim]), 0, start, end, step)
    shape = [-1 if axis == dim % x.ndim else 1 for axis in range(x.ndim)]
    return x.scatter(dim, places.reshape(shape).expand(source.shape), source.to(x.dtype))

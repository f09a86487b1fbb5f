def unfold(x, dim, size, step):
    if x.ndim == 0:
        return aten.slice(x[None], 0, 0, size)
    dim = dim % x.ndim
    places = torch.arange((x.shape[dim] - size) // step + 1)[:, None] * step + torch.arange(size)
    windows = x.index_select(dim, places.flatten()).reshape([*x.shape[:dim], *places.shape, *x.shape[dim + 1 :]])
    return windows.movedim(dim + 1, -1)

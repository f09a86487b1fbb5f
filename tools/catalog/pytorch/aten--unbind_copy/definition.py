def unbind_copy(x, dim):
    return [x.select(dim, index) for index in range(x.shape[dim])]

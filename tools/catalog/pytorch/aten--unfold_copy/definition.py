def unfold_copy(x, dim, size, step):
    return x.unfold(dim, size, step)

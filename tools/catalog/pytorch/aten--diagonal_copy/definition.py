def diagonal_copy(x, offset, dim1, dim2):
    return x.diagonal(offset, dim1, dim2)

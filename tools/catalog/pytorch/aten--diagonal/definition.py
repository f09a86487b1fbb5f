def diagonal(x, offset, dim1, dim2):
    x = x.movedim([dim1, dim2], [-2, -1])
    rows, columns = x.shape[-2:]
    top, left = max(-offset, 0), max(offset, 0)
    length = torch.sym_max(torch.sym_min(rows - top, columns - left), 0)
    return x.flatten(-2).index_select(-1, torch.arange(length) * (columns + 1) + (top * columns + left))

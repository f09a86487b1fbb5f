def select_scatter(x, source, dim, index):
    chosen = torch.arange(x.shape[dim]) == (index + x.shape[dim] if index < 0 else index)
    shape = [-1 if axis == dim % x.ndim else 1 for axis in range(x.ndim)]
    return torch.where(chosen.reshape(shape), source.unsqueeze(dim).to(x.dtype), x)

def index_fill(x, dim, index, value):
    size = x.shape[dim] if x.ndim else 1
    index = index.reshape(-1).long()
    marks = index.new_zeros([size]).scatter(0, torch.where(index < 0, index + size, index), torch.ones_like(index))
    return x.masked_fill((marks != 0).reshape([-1 if axis == dim % x.ndim else 1 for axis in range(x.ndim)]), value)

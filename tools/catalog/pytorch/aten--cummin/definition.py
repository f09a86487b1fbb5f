def cummin(x, dim):
    _, indices = torch.cummax(-x if x.is_floating_point() else -x.long(), dim)
    return (x.gather(dim, indices) if x.ndim else x), indices

def cummax(x, dim):
    if x.ndim == 0:
        return x, torch.zeros_like(x, dtype=torch.int64)
    values = x.transpose(dim, -1).to(torch.int32 if x.dtype == torch.bool else x.dtype)
    places = torch.arange(values.shape[-1])

    def widen(_, values, indices, reach):
        earlier = (places - reach).clamp(min=0)
        others = values.index_select(-1, earlier)
        stays = (others <= values) | (values != values)
        indices = torch.where(stays, indices, indices.index_select(-1, earlier))
        return torch.where(stays, values, others), indices, reach * 2

    steps = (torch.log2(torch.scalar_tensor(values.shape[-1] + 1)) + 1).long()
    values, indices, _ = loop(steps, widen, values, places.expand(values.shape), places.new_ones([]))
    return values.transpose(dim, -1).to(x.dtype), indices.transpose(dim, -1)

def index_put(x, indices, values, accumulate):
    if len(indices) == 1 and indices[0].dtype == torch.bool and values.ndim == 0:
        mask = indices[0].reshape([*indices[0].shape, *[1] * (x.ndim - indices[0].ndim)])
        return torch.where(mask, x + values if accumulate else values, x).to(x.dtype)
    places = aten.index(torch.arange(x.numel()).reshape(x.shape), indices)
    return x.put(places, values.to(x.dtype).expand(places.shape), accumulate)

def put(x, index, source, accumulate):
    flat, index, source = x.reshape(-1), index.reshape(-1), source.reshape(-1)
    index = torch.where(index < 0, index + x.numel(), index)
    if accumulate and x.dtype == torch.bool:
        return flat.long().scatter_add(0, index, source.long()).reshape(x.shape) != 0
    return (flat.scatter_add(0, index, source) if accumulate else flat.scatter(0, index, source)).reshape(x.shape)

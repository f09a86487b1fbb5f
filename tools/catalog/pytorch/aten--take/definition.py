def take(x, index):
    flat = index.reshape(-1)
    return x.reshape(-1).index_select(0, torch.where(flat < 0, flat + x.numel(), flat)).reshape(index.shape)

def pdist(x, p):
    rows = torch.arange(x.shape[0])
    return torch.cdist(x, x, p).flatten().index_select(0, (rows[:, None] < rows).flatten().nonzero()[:, 0])

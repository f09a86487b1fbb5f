def fmin(x, y):
    return torch.where((x < y) | (y != y), x, y)

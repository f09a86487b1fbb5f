def fmax(x, y):
    return torch.where((y < x) | (y != y), x, y)

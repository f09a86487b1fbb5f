def logaddexp2(x, y):
    gap = torch.where(x == y, 0.0, (x - y).abs())
    return torch.maximum(x, y) + torch.log1p(torch.exp2(-gap)) / math.log(2)

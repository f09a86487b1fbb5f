def exp2(x):
    return torch.exp(x * math.log(2))

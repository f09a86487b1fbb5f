def softplus(x, beta, threshold):
    scaled = x * beta
    return torch.where(scaled <= threshold, aten.softplus(scaled) / beta, x)

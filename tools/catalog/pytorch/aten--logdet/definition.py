def logdet(matrix):
    sign, size = aten.linalg_slogdet(matrix)
    return torch.where(sign < 0, math.nan, size)

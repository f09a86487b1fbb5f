def linalg_slogdet(matrix):
    lu, pivots, _ = aten.linalg_lu_factor_ex(matrix)
    diagonal = lu.diagonal(0, -2, -1)
    signs = torch.where(pivots == torch.arange(matrix.shape[-1]) + 1, diagonal, -diagonal).sign()
    return signs.prod(-1), diagonal.abs().log().sum(-1)

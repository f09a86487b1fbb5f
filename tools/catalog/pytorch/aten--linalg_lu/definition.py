def linalg_lu(matrix, pivot):
    return torch.lu_unpack(*aten.linalg_lu_factor_ex(matrix)[:2])

def linalg_inv_ex(matrix, check_errors):
    return aten.linalg_inv(matrix), aten.linalg_lu_factor_ex(matrix)[2]

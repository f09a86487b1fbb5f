def linalg_solve_ex(matrix, right, left, check_errors):
    lu, pivots, info = aten.linalg_lu_factor_ex(matrix)
    if right.ndim == 1 or (right.ndim == matrix.ndim - 1 and right.shape == matrix.shape[:-1]):
        return aten.linalg_lu_solve(lu, pivots, right[..., None])[..., 0], info
    return aten.linalg_lu_solve(lu, pivots, right, left=left), info

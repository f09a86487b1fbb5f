def lu_solve(right, lu, pivots):
    return aten.linalg_lu_solve(lu, pivots, right)

def linalg_lu_solve(lu, pivots, right, left, adjoint):
    if not left:
        return linalg_lu_solve(lu, pivots, right.mT, True, not adjoint).mT
    permutation, solve = torch.lu_unpack(lu, pivots)[0], aten.linalg_solve_triangular
    if adjoint:
        return permutation @ solve(lu.mT, solve(lu.mT, right, upper=False), upper=True, unitriangular=True)
    return solve(lu, solve(lu, permutation.mT @ right, upper=False, unitriangular=True), upper=True)

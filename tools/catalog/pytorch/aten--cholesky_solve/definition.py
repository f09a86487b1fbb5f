def cholesky_solve(right, factor, upper):
    lower, solve = factor.mT if upper else factor, aten.linalg_solve_triangular
    return solve(lower.mT, solve(lower, right, upper=False), upper=True)

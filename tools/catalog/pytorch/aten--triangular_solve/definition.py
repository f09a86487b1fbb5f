def triangular_solve(right, matrix, upper, transpose, unitriangular):
    system = matrix.mT if transpose else matrix
    x = aten.linalg_solve_triangular(system, right, upper=upper != transpose, unitriangular=unitriangular)
    return x, matrix.expand([*x.shape[:-2], *matrix.shape[-2:]])

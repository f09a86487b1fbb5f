def cholesky(matrix, upper):
    return aten.linalg_cholesky_ex(matrix, upper=upper)[0]

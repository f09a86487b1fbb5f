def linalg_svdvals(matrix, driver):
    return aten.linalg_svd(matrix, False)[1]

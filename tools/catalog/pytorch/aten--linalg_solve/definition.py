def linalg_solve(matrix, right, left):
    return aten.linalg_solve_ex(matrix, right, left=left)[0]

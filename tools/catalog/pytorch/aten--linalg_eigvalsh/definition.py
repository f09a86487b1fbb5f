def linalg_eigvalsh(matrix, half):
    return aten.linalg_eigh(matrix, half)[0]

def qr(matrix, some):
    return aten.linalg_qr(matrix, "reduced" if some else "complete")

def addmv(bias, matrix, vector, beta, alpha):
    product = alpha * (matrix @ vector)
    return (product + beta * bias if beta else product).to(matrix.dtype)

def addmv(bias, matrix, vector, beta, alpha):
    beta, alpha = (beta, alpha) if bias.is_floating_point() else (int(beta), int(alpha))
    product = alpha * (matrix @ vector)
    return product + beta * bias if beta else product

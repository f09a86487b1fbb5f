def addbmm(bias, first, second, beta, alpha):
    beta, alpha = (beta, alpha) if bias.is_floating_point() else (int(beta), int(alpha))
    product = alpha * (first @ second).sum(0)
    return product + beta * bias if beta else product

def addbmm(bias, first, second, beta, alpha):
    product = alpha * (first @ second).sum(0)
    return (product + beta * bias if beta else product).to(first.dtype)

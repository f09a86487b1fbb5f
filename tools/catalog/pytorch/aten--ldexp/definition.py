def ldexp(x, exponent):
    return x * torch.exp2(exponent)

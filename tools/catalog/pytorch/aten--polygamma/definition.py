def polygamma(order, x):
    if order == 0:
        return torch.digamma(x)
    x = x if x.is_floating_point() else x.float()
    power = order + 1

    def zeta(q):
        """Hurwitz's, for q > 0: eight terms, and Euler and Maclaurin's formula for the rest."""
        far = q + 8
        total = sum((q + step) ** -power for step in range(8)) + far**-order / order + far**-power / 2
        for k, bernoulli in enumerate([1 / 12, -1 / 720, 1 / 30240]):
            total = total + bernoulli * math.prod(range(power, power + 2 * k + 1)) * far ** -(power + 2 * k + 1)
        return total

    # Below 0 the terms run from x up to its fraction, and mirror those of two other zetas.
    fraction = x - x.floor()
    mirrored = zeta(fraction) + (-1) ** power * (zeta(1 - fraction) - zeta(1 - x))
    return (-1) ** power * float(math.factorial(order)) * torch.where(x > 0, zeta(x), mirrored)

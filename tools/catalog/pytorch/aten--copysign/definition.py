def copysign(x, sign):
    sign = sign if isinstance(sign, torch.Tensor) else torch.scalar_tensor(sign)
    size = x.abs() if x.is_floating_point() else x.float().abs()
    return torch.where(torch.signbit(sign), -size, size)

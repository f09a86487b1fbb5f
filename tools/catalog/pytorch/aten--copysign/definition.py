def copysign(x, sign):
    sign = sign if isinstance(sign, torch.Tensor) else torch.scalar_tensor(sign)
    size = x.abs().to((x / sign).dtype)
    return torch.where(torch.signbit(sign), -size, size)

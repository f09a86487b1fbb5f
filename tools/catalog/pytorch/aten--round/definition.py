def round_decimals(x, decimals):
    scale = 10.0 ** abs(decimals)
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    rounded = aten.round(wide / scale) * scale if decimals < 0 else aten.round(wide * scale) / scale
    return rounded.to(x.dtype)


def round(x):
    return aten.round(x) if x.is_floating_point() else x

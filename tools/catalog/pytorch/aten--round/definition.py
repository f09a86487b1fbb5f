def round_decimals(x, decimals):
    scale = 10.0 ** abs(decimals)
    return aten.round(x / scale) * scale if decimals < 0 else aten.round(x * scale) / scale


def round(x):
    return aten.round(x) if x.is_floating_point() else x

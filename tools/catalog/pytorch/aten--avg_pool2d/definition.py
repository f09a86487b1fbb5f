def avg_pool2d(x, kernel, stride, padding, ceil_mode, count_include_pad, divisor):
    kernel, stride, padding = (
        [pair] * 2 if isinstance(pair, int) else [pair[0], pair[-1]] for pair in (kernel, stride or kernel, padding)
    )
    means = aten.avg_pool2d(x, kernel, stride, padding, ceil_mode, count_include_pad)
    if divisor is None:
        return means
    # With enough zeros around it, every window has the kernel's size.
    padded = aten.constant_pad_nd(x, [padding[1], padding[1] + kernel[1], padding[0], padding[0] + kernel[0]])
    whole = aten.slice(
        aten.slice(aten.avg_pool2d(padded, kernel, stride), -2, 0, means.shape[-2]), -1, 0, means.shape[-1]
    )
    return whole * (math.prod(kernel) / divisor)

def avg_pool2d(x, kernel, stride, padding, ceil_mode, count_include_pad, divisor):
    kernel, stride, (top, left) = (
        [pair] * 2 if isinstance(pair, int) else [pair[0], pair[-1]] for pair in (kernel, stride or kernel, padding)
    )
    means = aten.avg_pool2d(x, kernel, stride, [top, left], ceil_mode, count_include_pad)
    if divisor is None and not (ceil_mode and count_include_pad):
        return means

    def pooled(values, border):
        # With enough zeros around it, every window has the kernel's size.
        padded = aten.constant_pad_nd(
            values.float(), [left, left + kernel[1], top, top + kernel[0]] if border else [0, kernel[1], 0, kernel[0]]
        )
        rows = aten.slice(aten.avg_pool2d(padded, kernel, stride), -2, 0, means.shape[-2])
        return aten.slice(rows, -1, 0, means.shape[-1])

    if divisor is not None:
        return pooled(x, True) * (math.prod(kernel) / divisor)
    return pooled(x, True) / pooled(x.new_ones([1, x.shape[-2] + 2 * top, x.shape[-1] + 2 * left]), False)

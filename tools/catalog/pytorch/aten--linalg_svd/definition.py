def linalg_svd(matrix, full_matrices, driver):
    """One-sided Jacobi: rotate pairs of columns until all are orthogonal. Their lengths are the singular values."""
    if matrix.shape[-2] < matrix.shape[-1]:
        u, values, vh = linalg_svd(matrix.mT, full_matrices, driver)
        return vh.mT, values, u.mT
    sweeps, width = 14, matrix.shape[-1]
    columns = torch.arange(width)
    largest = matrix.abs().amax([-2, -1], keepdim=True)
    scale = torch.where(largest == 0, 1.0, largest)

    def rotate(turn, a, v):
        # In `width` turns each column meets every other one.
        partners = (turn + width - columns) % width
        other = a.index_select(-1, partners)
        squares, overlap = (a * a).sum(-2, keepdim=True), 2 * (a * other).sum(-2, keepdim=True)
        gap = squares.index_select(-1, partners) - squares
        side = torch.where(gap == 0, (partners - columns).sign().to(a.dtype), gap.sign())
        reach = gap.abs() + (gap * gap + overlap * overlap).sqrt()
        tangent = torch.where(reach < 1e-18, 0.0, side * overlap / reach)
        secant = (1 + tangent * tangent).sqrt()
        return (a - tangent * other) / secant, (v - tangent * v.index_select(-1, partners)) / secant

    identity = (columns[:, None] == columns).to(matrix.dtype).expand([*matrix.shape[:-2], width, width])
    a, v = loop(sweeps * width, rotate, matrix / scale, identity)
    drift = (v * v).sum(-2, keepdim=True).sqrt()  # rounding has stretched each column of both alike
    a, v = a / drift, v / drift
    values, order = (a * a).sum(-2).sqrt().sort(-1, descending=True)
    a, v = (each.gather(-1, order[..., None, :].expand(each.shape)) for each in (a, v))
    # QR gives unit columns also where a singular value is 0.
    q, r = aten.linalg_qr(a, "complete" if full_matrices else "reduced")
    flipped = aten.constant_pad_nd(r.diagonal(0, -2, -1), [0, q.shape[-1] - width]) < 0
    return torch.where(flipped[..., None, :], -q, q), values * scale[..., 0], v.mT

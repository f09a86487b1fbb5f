def nanquantile(x, q, dim, keepdim, interpolation):
    levels = q.to(x.dtype) if isinstance(q, torch.Tensor) else x.new_full([], q)
    lines = x.reshape(-1) if dim is None or x.ndim == 0 else x.movedim(dim, -1)
    ordered = torch.where(lines != lines, math.inf, lines).sort(-1)[0]
    count = (lines == lines).to(x.dtype).sum(-1, keepdim=True)
    ranks = levels.reshape(-1) * (count - 1).clamp(min=0)
    rounded = {"lower": torch.floor, "higher": torch.ceil, "nearest": torch.round}
    if interpolation in rounded:
        result = ordered.gather(-1, rounded[interpolation](ranks).long())
    else:
        below, above = ordered.gather(-1, ranks.floor().long()), ordered.gather(-1, ranks.ceil().long())
        result = below + (above - below) * (0.5 if interpolation == "midpoint" else ranks - ranks.floor())
    result = torch.where(count == 0, math.nan, result).movedim(-1, 0)
    for axis in [] if not keepdim or x.ndim == 0 else range(x.ndim) if dim is None else [dim % x.ndim]:
        result = result.unsqueeze(axis + 1)
    return result if levels.ndim else result[0]

def diagonal_scatter(x, source, offset, dim1, dim2):
    moved = x.movedim([dim1, dim2], [-2, -1])
    rows = torch.arange(moved.shape[-2])
    padded = aten.constant_pad_nd(source.to(x.dtype), [max(-offset, 0), 1])
    by_row = padded.index_select(-1, rows.clamp(max=padded.shape[-1] - 1))
    on_diagonal = rows[:, None] + offset == torch.arange(moved.shape[-1])
    return torch.where(on_diagonal, by_row[..., None], moved).movedim([-2, -1], [dim1, dim2])

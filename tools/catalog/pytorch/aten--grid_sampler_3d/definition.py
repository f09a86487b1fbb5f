def grid_sampler_3d(x, grid, interpolation_mode, padding_mode, align_corners):
    nearest, border, reflection = interpolation_mode == 1, padding_mode == 1, padding_mode == 2

    def taps(axis):
        """Along one axis: the neighbours' indices, each with its weight."""
        size = x.shape[2 + axis]
        place = (grid[..., 2 - axis].flatten(1).float() + 1) / 2
        low, span = (0.0, size - 1) if align_corners else (-0.5, size)
        if reflection:
            folded = place.abs() - 2 * (place.abs() / 2).floor()
            place = torch.where(folded <= 1, folded, 2 - folded)
        place = place * span + low
        place = place.clamp(0, size - 1) if border or reflection else place
        below = place.round() if nearest else place.floor()
        pairs = [(below, 1.0)] if nearest else [(below, below + 1 - place), (below + 1, place - below)]
        return [(i.clamp(0, size - 1).long(), torch.where((i >= 0) & (i < size), w, 0.0)) for i, w in pairs]

    batch, channels, _, height, width = x.shape
    volume, total = x.flatten(2), 0
    depths, rows, columns = map(taps, range(3))
    for depth, depth_weight in depths:
        for row, row_weight in rows:
            for column, column_weight in columns:
                index = ((depth * height + row) * width + column)[:, None].expand(-1, channels, -1)
                total = total + volume.gather(2, index) * (depth_weight * row_weight * column_weight)[:, None]
    return total.to(x.dtype).reshape([batch, channels, *grid.shape[1:4]])

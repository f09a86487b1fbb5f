def grid_sampler_2d(x, grid, interpolation_mode, padding_mode, align_corners):
    return aten.grid_sampler(x, grid, interpolation_mode, padding_mode, align_corners)

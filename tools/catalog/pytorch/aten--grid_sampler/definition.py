def grid_sampler(x, grid, interpolation_mode, padding_mode, align_corners):
    sampler = aten.grid_sampler_3d if x.ndim == 5 else aten.grid_sampler
    return sampler(x, grid, interpolation_mode, padding_mode, align_corners)

def svd(matrix, some, compute_uv):
    u, values, vh = aten.linalg_svd(matrix, not (some and compute_uv))
    return (u, values, vh.mT) if compute_uv else (torch.zeros_like(u), values, torch.zeros_like(vh))

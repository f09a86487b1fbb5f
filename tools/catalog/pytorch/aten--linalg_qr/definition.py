def linalg_qr(matrix, mode):
    reflectors, taus = torch.geqrf(matrix)
    height = matrix.shape[-2]
    width = height if mode == "complete" else torch.sym_min(*matrix.shape[-2:])
    identity = (torch.arange(height)[:, None] == torch.arange(width)).to(matrix.dtype)
    q = torch.ormqr(reflectors, taus, identity.expand([*matrix.shape[:-1], width]))
    return matrix.new_zeros([0]) if mode == "r" else q, aten.slice(reflectors, -2, 0, width).triu()

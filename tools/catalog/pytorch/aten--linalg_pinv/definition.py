def linalg_pinv_atol_rtol_tensor(matrix, atol, rtol, hermitian):
    u, values, vh = aten.linalg_svd(matrix.tril() + matrix.tril(-1).mT if hermitian else matrix, False)
    atol = values.new_zeros([]) if atol is None else atol
    if rtol is None:
        rtol = (atol <= 0).to(values.dtype) * torch.finfo(values.dtype).eps * torch.sym_max(*matrix.shape[-2:])
    cutoff = torch.maximum(atol[..., None], rtol[..., None] * values.amax(-1, keepdim=True)).to(values.dtype)
    return (vh.mT * torch.where(values > cutoff, 1 / values, 0.0)[..., None, :]) @ u.mT

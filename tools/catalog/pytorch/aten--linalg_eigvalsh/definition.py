def linalg_eigvalsh(matrix, half):
    lower = matrix.tril() if half == "L" else matrix.triu().mT
    whole = lower + lower.tril(-1).mT
    # Once no eigenvalue is negative, the singular vectors are the eigenvectors.
    places, bound = torch.arange(matrix.shape[-1]), whole.abs().sum(-1, keepdim=True).amax(-2, keepdim=True)
    vectors = aten.linalg_svd(whole + bound * (places[:, None] == places), False)[2].mT.flip(-1)
    return (vectors * (whole @ vectors)).sum(-2)

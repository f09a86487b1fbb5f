def linalg_solve_triangular(matrix, right, upper, left, unitriangular):
    if not left:
        return linalg_solve_triangular(matrix.mT, right.mT, not upper, True, unitriangular).mT
    size = matrix.shape[-1]
    rows = torch.arange(size)[:, None]

    def substitute(step, x):
        k = (size - 1 - step if upper else step)[None]
        column, known = matrix.index_select(-1, k), x.index_select(-2, k)
        known = known if unitriangular else known / column.index_select(-2, k)
        return torch.where(rows == k, known, torch.where(rows < k if upper else rows > k, x - column * known, x))

    return loop(size, substitute, right + torch.zeros_like(matrix).sum(-1, keepdim=True))[0]

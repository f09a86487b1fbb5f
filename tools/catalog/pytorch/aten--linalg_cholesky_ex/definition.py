def linalg_cholesky_ex(matrix, upper, check_errors):
    size = matrix.shape[-1]
    places = torch.arange(size)

    def eliminate(k, a):
        column = a.index_select(-1, k[None])
        column = column / column.index_select(-2, k[None]).sqrt()
        return torch.where(places == k, column, torch.where(places > k, a - column * column.mT, a))

    lower = loop(size, eliminate, matrix.mT if upper else matrix)[0].tril()
    positive = (torch.logical_not(lower.diagonal(0, -2, -1) > 0).long().cumsum(-1) == 0).long().sum(-1)
    return lower.mT if upper else lower, torch.where(positive < size, positive + 1, 0).to(torch.int32)

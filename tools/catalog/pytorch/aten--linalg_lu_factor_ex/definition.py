def linalg_lu_factor_ex(matrix, pivot, check_errors):
    rows, columns = torch.arange(matrix.shape[-2]), torch.arange(matrix.shape[-1])
    size = torch.sym_min(*matrix.shape[-2:])
    slots = torch.arange(size)

    def eliminate(k, a, pivots):
        best = torch.where(rows >= k, a.index_select(-1, k[None])[..., 0].abs(), -1.0).argmax(-1, keepdim=True)
        order = torch.where(rows == k, best, torch.where(rows == best, k, rows))
        a = a.gather(-2, order[..., None].expand(a.shape))
        row = a.index_select(-2, k[None])
        head = row.index_select(-1, k[None])
        factors = a.index_select(-1, k[None]) / torch.where(head == 0, 1.0, head)
        updated = torch.where(columns == k, factors, a - factors * row)
        return torch.where((rows > k)[:, None] & (columns >= k), updated, a), torch.where(slots == k, best + 1, pivots)

    lu, pivots = loop(size, eliminate, matrix, slots.new_zeros([*matrix.shape[:-2], size]))
    regular = ((lu.diagonal(0, -2, -1) == 0).long().cumsum(-1) == 0).long().sum(-1)
    return lu, pivots.to(torch.int32), torch.where(regular < size, regular + 1, 0).to(torch.int32)

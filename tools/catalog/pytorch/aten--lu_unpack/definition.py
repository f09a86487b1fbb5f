def lu_unpack(lu, pivots, unpack_data, unpack_pivots):
    height, size = lu.shape[-2], torch.sym_min(*lu.shape[-2:])
    rows = torch.arange(height)

    def swap(k, order):
        other = pivots.long().index_select(-1, k[None]) - 1
        return order.gather(-1, torch.where(rows == k, other, torch.where(rows == other, k, rows)))

    (order,) = loop(size, swap, rows.expand(lu.shape[:-1]))
    permutation = (rows[:, None] == order[..., None, :]).to(lu.dtype)
    lower = aten.slice(lu, -1, 0, size).tril(-1) + (rows[:, None] == torch.arange(size))
    upper, nothing = aten.slice(lu, -2, 0, size).triu(), lu.new_zeros([0])
    return permutation if unpack_pivots else nothing, *((lower, upper) if unpack_data else (nothing, nothing))

def geqrf(matrix):
    rows, columns = torch.arange(matrix.shape[-2])[:, None], torch.arange(matrix.shape[-1])
    size = torch.sym_min(*matrix.shape[-2:])
    slots = torch.arange(size)

    def reflect(k, a, taus):
        column = a.index_select(-1, k[None])
        head, tail = column.index_select(-2, k[None]), torch.where(rows > k, column, 0.0)
        rest = (tail * tail).sum(-2, keepdim=True)
        # LAPACK's choices: the sign that does not cancel, and no reflection where there is nothing to clear.
        length, cleared = (head * head + rest).sqrt(), rest == 0
        beta = torch.where(cleared, head, torch.where(head < 0, length, -length))
        tau = torch.where(cleared, 0.0, (beta - head) / beta)
        normal = torch.where(rows == k, 1.0, tail / torch.where(cleared, 1.0, head - beta))
        reflected = a - tau * normal * (normal * a).sum(-2, keepdim=True)
        stored = torch.where(rows > k, normal, torch.where(rows == k, beta, column))
        a = torch.where(columns > k, reflected, torch.where(columns == k, stored, a))
        return a, torch.where(slots == k, tau[..., 0], taus)

    return loop(size, reflect, matrix, matrix.new_zeros([*matrix.shape[:-2], size]))

def mode(x, dim, keepdim):
    if x.ndim == 0:
        return x, torch.zeros_like(x, dtype=torch.int64)
    ordered, order = (x if x.is_floating_point() else x.long()).movedim(dim, -1).sort(dim=-1, stable=True)
    places = torch.arange(ordered.shape[-1])
    starts = (ordered != ordered.index_select(-1, (places - 1).clamp(min=0))).long() * places
    # The end of the first longest run.
    end = (places - starts.cummax(-1)[0]).argmax(-1, keepdim=True)
    indices = order.gather(-1, end).movedim(-1, dim)
    values = x.gather(dim, indices)
    return (values, indices) if keepdim else (values.select(dim, 0), indices.select(dim, 0))

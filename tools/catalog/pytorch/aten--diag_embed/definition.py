def diag_embed(x, offset, dim1, dim2):
    padded = aten.constant_pad_nd(x, [0, offset] if offset > 0 else [-offset, 0])
    places = torch.arange(padded.shape[-1])
    square = torch.where(places[:, None] + offset == places, padded[..., None], x.new_zeros([]))
    return square.movedim([-2, -1], [dim1, dim2])

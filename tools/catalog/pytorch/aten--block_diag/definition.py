def block_diag(tensors):
    blocks = [each.reshape(1, -1) if each.ndim < 2 else each for each in tensors]
    dtype = blocks[0].dtype
    for block in blocks:
        dtype = torch.promote_types(dtype, block.dtype)
    widths = [block.shape[1] for block in blocks]
    pads = [[sum(widths[:index]), sum(widths[index + 1 :])] for index in range(len(blocks))]
    return torch.cat([aten.constant_pad_nd(block.to(dtype), pad) for block, pad in zip(blocks, pads, strict=True)])

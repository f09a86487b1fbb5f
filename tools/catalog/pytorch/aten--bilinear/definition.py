def bilinear(x, y, weight, bias):
    outputs, _, width = weight.shape
    halfway = (x @ weight.transpose(0, 1).flatten(1)).reshape([*x.shape[:-1], outputs, width])
    result = (halfway * y[..., None, :]).sum(-1)
    return result if bias is None else result + bias

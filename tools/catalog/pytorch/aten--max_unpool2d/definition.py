def max_unpool2d(x, indices, output_size):
    planes = x.new_zeros([*x.shape[:-2], math.prod(output_size)])
    return planes.scatter(-1, indices.flatten(-2), x.flatten(-2)).reshape([*x.shape[:-2], *output_size])

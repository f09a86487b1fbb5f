def max_unpool3d(x, indices, output_size, stride, padding):
    volumes = x.new_zeros([*x.shape[:-3], math.prod(output_size)])
    return volumes.scatter(-1, indices.flatten(-3), x.flatten(-3)).reshape([*x.shape[:-3], *output_size])

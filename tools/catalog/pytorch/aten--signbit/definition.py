def signbit(x):
    # Only its reciprocal tells -0 from 0.
    return (x < 0) | (torch.reciprocal(x) < 0) if x.is_floating_point() else x < 0

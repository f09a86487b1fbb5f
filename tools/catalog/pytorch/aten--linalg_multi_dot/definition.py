def linalg_multi_dot(tensors):
    # A vector at the end makes every product from that side a vector too.
    backwards = tensors[-1].ndim == 1
    product = tensors[-1 if backwards else 0]
    for factor in reversed(tensors[:-1]) if backwards else tensors[1:]:
        product = factor @ product if backwards else product @ factor
    return product

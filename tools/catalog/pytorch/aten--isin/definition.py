def isin(elements, among, assume_unique, invert):
    elements = elements[..., None] if isinstance(elements, torch.Tensor) else elements
    among = among.reshape(-1) if isinstance(among, torch.Tensor) else among
    return (elements != among).all(-1) if invert else (elements == among).any(-1)

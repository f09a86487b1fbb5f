@unary_op
def erf(node, name=None):
    return _get_node_factory_opset1().create("Erf", [node])

from functools import partial
from typing import Optional

from openvino import Node
from openvino.utils.decorators import nameable_op
from openvino.utils.node_factory import _get_node_factory
from openvino.utils.types import NodeInput, as_nodes

_get_node_factory_opset17 = partial(_get_node_factory, "opset17")


@nameable_op
def histc(data: NodeInput, name: Optional[str] = None) -> Node:
    return _get_node_factory_opset17().create("Histc", as_nodes(data, name=name))

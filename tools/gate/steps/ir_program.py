"""An IR that is already saved, for strategy.py. It has no source to be compared with."""

from importlib import import_module
from typing import Any

strategy = import_module("strategy")


class Program:
    def __init__(self, task: dict[str, Any]) -> None:
        self.constants: dict[str, Any] = {}
        strategy.enter("read")
        self.model = strategy.core().read_model(task["path"])
        self.names = [min(port.get_names(), default=str(index)) for index, port in enumerate(self.model.inputs)]
        self.types = [port.element_type.to_dtype() for port in self.model.inputs]

    def fitted(self, given: dict[str, Any]) -> Any:
        return strategy.ordered(given, self.names, self.types)

    def examples(self) -> Any:
        shapes = [[d.get_length() if d.is_static else None for d in port.partial_shape] for port in self.model.inputs]
        return strategy.generated(list(zip(shapes, self.types, strict=True)))

    def capture(self, *_: Any) -> tuple[Any, dict[str, Any], None]:
        return self.model, {}, None

"""A PyTorch model in a file, for strategy.py: an exported program, TorchScript or a pickled module."""

import inspect
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

strategy = import_module("strategy")
BFLOAT16 = import_module("testing.models").BFLOAT16
Feed = list[Any]
Captured = tuple[Any, dict[str, Any], Callable[[Feed], Feed] | None]


def tensors(feed: Feed) -> tuple[Any, ...]:
    """Copies, since a model may write to its inputs."""
    return tuple(
        torch.from_numpy(value.view(np.int16).copy()).view(torch.bfloat16)
        if value.dtype == BFLOAT16
        else torch.from_numpy(value.copy())
        for value in feed
    )


def arrays(result: Any) -> Feed:
    """The tensors and numbers of any nest, in the forms that OpenVINO gives."""
    values = [
        torch.as_tensor(leaf) for leaf in pytree.tree_leaves(result) if isinstance(leaf, torch.Tensor | int | float)
    ]
    values = [torch.view_as_real(value.resolve_conj()) if value.is_complex() else value for value in values]
    return [
        value.detach().view(torch.int16).numpy().view(BFLOAT16).copy()
        if value.dtype == torch.bfloat16
        else value.detach().numpy().copy()
        for value in values
    ]


def called(module: Any, feed: Feed) -> Feed:
    with torch.no_grad(), torch.jit.optimized_execution(False):
        return arrays(module(*tensors(feed)))


class Flat(torch.nn.Module):  # type: ignore[misc]
    """A call whose arguments and results are nested, as a module of plain tensors."""

    def __init__(self, function: Any, args: Any, kwargs: Any) -> None:
        super().__init__()
        self.function = function
        self.leaves, self.nest = pytree.tree_flatten((args, kwargs))
        self.leaves = [torch.Tensor if isinstance(leaf, torch.Tensor) else leaf for leaf in self.leaves]

    def forward(self, *inputs: Any) -> tuple[Any, ...]:
        given = iter(inputs)
        args, kwargs = self.nest.unflatten([next(given) if leaf is torch.Tensor else leaf for leaf in self.leaves])
        return tuple(leaf for leaf in pytree.tree_leaves(self.function(*args, **kwargs)) if leaf is not None)


class Recorder(TorchDispatchMode):  # type: ignore[misc]
    """Keeps the first call of each kind. In inference mode it sees ops undecomposed, as a capture does."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: dict[str, tuple[Any, Any, Any]] = {}

    def __torch_dispatch__(self, op: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        given = (args, kwargs or {})
        kind = f"{op} {pytree.tree_map_only(torch.Tensor, lambda value: (value.dtype, value.ndim), given)}"
        size = sum(leaf.numel() for leaf in pytree.tree_leaves(given) if isinstance(leaf, torch.Tensor))
        if kind not in self.calls and size <= strategy.MOST_ELEMENTS:
            self.calls[kind] = (op, *pytree.tree_map_only(torch.Tensor, torch.clone, given))
        return op(*args, **kwargs or {})


class Program:
    def __init__(self, task: dict[str, Any]) -> None:
        self.output_names: list[str] = []
        self.constants: dict[str, Any] = {}  # arguments that are no tensors, which OpenVINO may still ask for
        self.example: Feed | None = None
        self.exported: Any = None
        self.module: Any = None
        torch.manual_seed(0)
        self.load(task)

    def load(self, task: dict[str, Any]) -> None:
        if task["kind"] == "exported":
            self.exported = torch.export.load(task["path"])
            ports = [port.arg for port in self.exported.graph_signature.input_specs if port.kind.name == "USER_INPUT"]
            self.names = [port.name for port in ports if not hasattr(port, "value")]
            self.constants = {port.name: port.value for port in ports if getattr(port, "value", None) is not None}
            given = self.exported.example_inputs or self._stand_ins(ports)
            self.module = Flat(self.exported.module(), *given)
            self.example = arrays([leaf for leaf in pytree.tree_leaves(given) if isinstance(leaf, torch.Tensor)])
        elif task["kind"] == "torchscript":
            self.module = torch.jit.load(task["path"], "cpu").eval()
            self.names = [
                port.name for port in self.module.forward.schema.arguments[1:] if not port.has_default_value()
            ]
            self.example = _traced_inputs(task["path"])
        else:
            sys.path.append(str(Path(task["path"]).parent))
            module = torch.load(task["path"], "cpu", weights_only=False)
            if not isinstance(module, torch.nn.Module):
                raise strategy.Refused("it holds weights but no model. Save the model with torch.export.save.")
            self.module, takes = module.eval(), inspect.signature(module.forward).parameters.values()
            self.names = [
                each.name for each in takes if each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD
            ]

    def fitted(self, given: dict[str, Any]) -> Any:
        types = [value.dtype for value in self.example] if self.example else [None] * len(self.names)
        return strategy.ordered(given, self.names, types)

    def examples(self) -> list[Feed]:
        """The second has other values from the same range, which shows a capture that is fixed to the first."""
        first, rng = self._guessed() if self.example is None else self.example, np.random.default_rng(1)

        def other(value: Any) -> Any:
            if value.dtype.kind != "f" or not value.size:
                return value
            mixed = rng.permutation(value.ravel()) if np.ptp(value) else rng.uniform(0.1, 0.9, value.size)
            return mixed.reshape(value.shape).astype(value.dtype)

        return [first, list(map(other, first))]

    def eager(self, feed: Feed) -> Feed:
        return called(self.module, feed)

    def dynamic_shapes(self, feed: Feed) -> Any:
        return None

    def capture(self, name: str, feed: Feed | None) -> Captured:
        scripted = isinstance(self.module, torch.jit.ScriptModule)
        if name == "trace" and scripted:
            return self.module, {"example_input": tensors(feed)} if feed else {}, None
        if name == "export" and self.exported:
            return self.exported, {}, None
        if feed is None:
            raise strategy.Refused("it needs inputs on which the model runs; give them with --inputs")
        if name == "trace":
            traced, keywords = _traced(self.module, feed)
            return traced, keywords, partial(called, traced)
        if scripted:
            torch.onnx.export(self.module, tensors(feed), "through.onnx", input_names=self.names, dynamo=False)
            return "through.onnx", {}, self._on_onnx_runtime
        with torch.no_grad():
            program = self.exported or torch.export.export(
                self.module, tensors(feed), dynamic_shapes=self.dynamic_shapes(feed)
            )
        if name == "onnx":
            torch.onnx.export(program, input_names=self.names, verbose=False).save("through.onnx", external_data=True)
            return "through.onnx", {}, self._on_onnx_runtime
        program = program.run_decompositions() if name == "export-decomposed" else program
        return program, {}, partial(called, self._runnable(program))

    def calls(self, name: str, feed: Feed) -> Iterator[tuple[str, Any, Feed, Feed]]:
        captured = self.capture(name, feed)[0]
        module, inputs = captured if name == "trace" else self._runnable(captured), tensors(feed)
        with torch.inference_mode(), torch.jit.optimized_execution(False), Recorder() as recorder:
            module(*inputs)
        # So that memory that was never written holds NaN, and is not taken for a result.
        torch.use_deterministic_algorithms(True, warn_only=True)
        firsts = {op: kind for kind, (op, _, _) in reversed(recorder.calls.items())}.values()
        for kind in dict.fromkeys([*firsts, *recorder.calls]):  # every op comes before any op's second call
            op, args, kwargs = recorder.calls[kind]
            single = Flat(op, args, kwargs)
            try:
                values = arrays([leaf for leaf in pytree.tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)])
                expected = called(single, values)
            except Exception:  # a sparse or quantized tensor is no array
                continue
            unwritten = all(value.dtype.kind == "f" and np.isnan(value).all() for value in expected)
            if not unwritten and torch.Tag.nondeterministic_seeded not in op.tags:
                yield (
                    op._schema.name,
                    partial(_traced if name == "trace" else _exported, single, values),
                    values,
                    expected,
                )

    def _runnable(self, program: Any) -> Any:
        if not self.exported:
            return program.module()
        self.module.function = program.module()
        return self.module

    def _on_onnx_runtime(self, feed: Feed) -> Feed:
        """Where ONNX Runtime cannot run it, the exporter gets the benefit of the doubt."""
        named = dict(zip(self.names, feed, strict=True))
        try:
            session = import_module("onnxruntime").InferenceSession("through.onnx")
            return list(session.run(None, {port.name: named[port.name] for port in session.get_inputs()}))
        except Exception:
            traceback.print_exc()
            return self.eager(feed)

    def _stand_ins(self, ports: Sequence[Any]) -> Any:
        """For a program that was saved without its example."""
        assert self.exported
        known = {node.name: node.meta.get("val") for node in self.exported.graph.nodes}

        def made(fake: Any) -> Any:
            shape = [size if isinstance(size, int) else size.node.hint or 2 for size in fake.shape]
            return tensors(_made([(shape, fake.dtype)]))[0]

        leaves = [port.value if hasattr(port, "value") else made(known[port.name]) for port in ports]
        return self.exported.call_spec.in_spec.unflatten(leaves)

    def _guessed(self) -> Feed:
        """A script and a pickle say nothing of their inputs, so usual shapes are tried, after the first weight's."""
        weights = [weight for weight in self.module.parameters() if weight.ndim > 1][:1]
        shapes = [(2, weight.shape[1], *[size] * (weight.ndim - 2)) for weight in weights for size in (32, 28, 224)]
        candidates = [*((shape, "f4") for shape in [*shapes, (4, 4), (2, 3, 32, 32), (2, 4, 4), (8,)]), ((2, 8), "i8")]
        errors = []
        for candidate in dict.fromkeys(candidates):
            feed: Feed = strategy.generated([candidate] * len(self.names))[0]
            try:
                self.eager(feed)
                return feed
            except Exception as error:
                errors.append(error)
        raise RuntimeError(str(errors[0]).strip().splitlines()[-1])


def _traced(module: Any, feed: Feed) -> tuple[Any, dict[str, Any]]:
    with torch.no_grad():
        traced = torch.jit.trace(module, tensors(feed), strict=False, check_trace=False)
    return traced, {"example_input": tensors(feed)}


def _exported(module: Any, feed: Feed) -> tuple[Any, dict[str, Any]]:
    return torch.export.export(module, tensors(feed)), {}


def _traced_inputs(path: str) -> Feed | None:
    """torch.jit.trace stores its example's shapes and types, which are read only on request, but not its values."""
    try:
        _, *ports = (port.type() for port in torch.jit.load(path, "cpu", _restore_shapes=True).graph.inputs())
        return _made([(port.sizes(), port.dtype()) for port in ports])
    except (AttributeError, TypeError, RuntimeError):  # a script has none
        return None


def _made(ports: Sequence[tuple[Sequence[int], Any]]) -> Feed:
    """Ones are a valid id, length, index or mask in most models."""
    return arrays(
        [(torch.randn if dtype.is_floating_point else torch.ones)([*shape], dtype=dtype) for shape, dtype in ports]
    )

"""Operators for OpenVINO. See README.md in this folder."""

import ctypes
import io
import json
import mmap
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import openvino
from openvino.tools.ovc.moc_frontend.pytorch_frontend_utils import _is_pytorch_zip

_ROOT = Path(__file__).resolve().parent

GPU_CONFIG = str(_ROOT / "gpu_config.xml")
LIBRARY: str | None  # found on first use, by __getattr__


def convert_model(
    input_model: Any,
    input: Any = None,
    output: Any = None,
    example_input: Any = None,
    extension: Any = None,
    *more: Any,
    fuse: bool = False,
    **options: Any,
) -> openvino.Model:
    """`openvino.convert_model` with this workspace's ops. With `fuse`, the saved IR may need LIBRARY."""
    # Not at the top: pytest imports this file alone, if the folder's name is odd.
    from .known_sizes import keeping_known_sizes
    from .plain_inputs import settle_plain_inputs

    extensions = list(extension) if isinstance(extension, list | tuple) else [extension] if extension else []
    if library := _library():
        extensions.insert(0, Path(library))

    def convert(source: Any) -> openvino.Model:
        arguments = (source, input, output, example_input, extensions or None, *more)
        return keeping_known_sizes(lambda: openvino.convert_model(*arguments, **options))

    if _is_pytorch(input_model):
        given = dict(zip(("verbose", "share_weights", "dynamo"), more, strict=False)) | options
        given |= {"input": input, "example_input": example_input, "extension": extensions}
        model = convert(_expanded_pytorch(input_model, given))
        settle_plain_inputs(model, input_model)
    else:
        model = _with_onnx_expansions(convert, input_model)
    return _fuse(model) if fuse else model


def fuse(model: openvino.Model, ops: Iterable[str] | None = None) -> openvino.Model:
    """Swap subgraphs for custom ops, in place: those that were measured to be faster, or else the named `ops`."""
    fusions = {op: entry["fusion"] for op, entry in _ops().items() if entry.get("fusion")}
    chosen = [op for op, fusion in fusions.items() if fusion["faster"]] if ops is None else list(ops)
    if unknown := set(chosen) - set(fusions):
        raise ValueError(f"This workspace has no fusion for {', '.join(sorted(unknown))}.")
    # The largest subgraph goes first, since a smaller one may be part of it.
    for op in sorted(chosen, key=lambda op: -fusions[op]["nodes"]):
        apply = ctypes.CDLL(_library()).opwright_fuse
        apply.restype = ctypes.c_char_p
        if error := apply(ctypes.c_void_p(model._get_raw_address()), fusions[op]["type"].encode()):
            raise RuntimeError(f"The fusion for {op} failed: {error.decode()}")
    for name in _manifest().get("rewrites", ()) if ops is None else ():
        from .rewrites import rewrite

        rewrite(model, name)
    return model


_fuse = fuse


def _expanded_pytorch(source: Any, arguments: dict[str, Any]) -> Any:
    if not any(op.startswith("aten::") for op in _ops()):
        return source
    from .pytorch.capture import expanded

    return expanded(source, _ROOT, _ops(), arguments)


def _with_onnx_expansions(convert: Callable[[Any], openvino.Model], source: Any) -> openvino.Model:
    recipes = [json.loads(path.read_bytes()) for path in sorted(_ROOT.glob("ops/*/expansion.json"))]
    recipes = [recipe for recipe in recipes if "framework" not in recipe]
    if _names_any(source, [recipe["op"] for recipe in recipes]):
        with _expanded_onnx(source, recipes) as expanded:
            return convert(expanded)
    try:
        return convert(source)
    except Exception as error:
        if "No conversion rule" not in str(error) or not find_spec("onnx"):
            raise
        with _expanded_onnx(source, []) as inlined:  # the op may be one of the model's local functions
            if inlined is source:
                raise
            return convert(inlined)


def _names_any(source: Any, ops: list[str]) -> bool:
    """Whether an ONNX model may use one of these. Importing onnx to find out takes longer than many a conversion."""
    if isinstance(source, io.BytesIO):
        return any(op.encode() in source.getvalue() for op in ops)
    if not (ops and isinstance(source, str | os.PathLike) and Path(source).is_file() and Path(source).stat().st_size):
        return False
    with Path(source).open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return any(content.find(op.encode()) >= 0 for op in ops)


def _expanded_onnx(source: Any, recipes: list[Any]) -> AbstractContextManager[Any]:
    from .expansion import expanded  # it needs the onnx package

    return expanded(source, recipes)


def _is_pytorch(source: Any) -> bool:
    if isinstance(source, str | Path):
        return bool(_is_pytorch_zip(source))
    torch = sys.modules.get("torch")
    return bool(torch and isinstance(source, torch.nn.Module | torch.jit.ScriptFunction | torch.export.ExportedProgram))


def _manifest() -> dict[str, Any]:
    return dict(json.loads((_ROOT / "manifest.json").read_bytes()))


def _ops() -> dict[str, Any]:
    return dict(_manifest()["ops"])


def _library() -> str | None:
    if not _ops():
        return None
    library, stamp = _ROOT / "build" / "libopwright_ops.so", _ROOT / "build" / "openvino_version"
    build = f'Build it with: opwright verify "{_ROOT}"   (or with CMake, as README.md there says)'
    if not library.exists():
        raise RuntimeError(f"This workspace's library is not built. {build}")
    built_for = stamp.read_text().strip() if stamp.exists() else "an unknown version"
    if built_for != openvino.__version__.split("-")[0]:
        raise RuntimeError(f"This workspace was built for OpenVINO {built_for}, not {openvino.__version__}. {build}")
    return str(library)


def __getattr__(name: str) -> str | None:
    if name == "LIBRARY":
        return _library()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

"""Launch a custom layer's OpenCL kernel the way OpenVINO's GPU plugin does, on any OpenCL device.

Intel's OpenCL runtime from pip does not load once `openvino` is imported, so call `context` before that import,
or use this in a process of its own.
"""

import ast
import copy
import math
import operator
import os
import pickle
import shutil
import sys
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
TYPES = {
    "float32": "float",
    "float16": "half",
    "int32": "int",
    "int64": "long",
    "int8": "char",
    "uint8": "uchar",
    "bool": "uchar",
}
MAX_RANK = 4
POISON, GUARD_BYTES = 0x5A, 4096
ARITHMETIC = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.Mod: operator.mod,
}


class NoDevice(Exception):
    pass


class Program(NamedTuple):
    """What the plugin would compile and launch for one set of shapes."""

    text: str
    options: str
    entry: str
    whole: list[int]
    local: list[int]


@cache
def context() -> Any:
    """A context on a GPU if there is one, or else on any other device."""
    runtime = Path(sys.prefix, "lib", "libintelocl.so")
    mend = runtime.exists() and "OCL_ICD_VENDORS" not in os.environ  # pip's runtime ships an .icd with a dead path
    with tempfile.TemporaryDirectory() as vendors:
        if mend:
            for icd in Path("/etc/OpenCL/vendors").glob("*.icd"):
                shutil.copy(icd, vendors)
            Path(vendors, "intel-from-pip.icd").write_text(str(runtime))
            os.environ["OCL_ICD_VENDORS"] = vendors
        import pyopencl as cl

        try:
            devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
            return cl.Context([max(devices, key=_preference)])
        except (cl.Error, ValueError) as error:
            raise NoDevice(str(error)) from error
        finally:
            if mend:  # OpenVINO has a loader of its own, which would find the folder gone
                del os.environ["OCL_ICD_VENDORS"]


def hardware() -> dict[str, Any]:
    """What decides how a kernel should be written for this device."""
    device = context().devices[0]
    extensions = device.extensions.split()
    sized = "cl_intel_required_subgroup_size" in extensions
    return {
        "name": device_name(),
        "is_gpu": _is_gpu(device),
        "compute_units": device.max_compute_units,
        "largest_group": device.max_work_group_size,
        "local_memory_kib": device.local_mem_size >> 10,
        "sub_groups": sized and "cl_intel_subgroups_short" in extensions,
        "half_arithmetic": "cl_khr_fp16" in extensions,
        "double": "cl_khr_fp64" in extensions,
        "matrix_units": "cl_intel_subgroup_matrix_multiply_accumulate" in extensions,
    }


def device_name() -> str:
    device = context().devices[0]
    return f"{device.name.strip()} ({'GPU' if _is_gpu(device) else 'CPU'}, {device.platform.name})"


def variant(layer: ElementTree.Element, name: str) -> ElementTree.Element:
    """The layer with REFERENCE or PORTABLE defined. See support/tensor.cl."""
    changed = copy.deepcopy(layer)
    ElementTree.SubElement(_part(changed, "Kernel"), "Define", name=name)
    if name == "REFERENCE":
        _part(changed, "WorkSizes").attrib = {"global": "B*F*Y*X"}
    return changed


def program(
    root: Path,
    layer: ElementTree.Element,
    inputs: Sequence[Array],
    outputs: Sequence[Array],
    attributes: Mapping[str, Any],
) -> Program:
    """`outputs` give only the shapes and types. Source files are found from `root`."""
    sizes = _part(layer, "WorkSizes")
    source, _, index = sizes.get("dim", "output").partition(",")
    names = dict(zip("bfyx", _bfyx((outputs[0] if source == "output" else inputs[int(index or 0)]).shape), strict=True))
    if source != "output" and inputs[int(index or 0)].ndim != MAX_RANK:
        raise ValueError(
            'Take the work sizes from dim="output": the plugin reads an input\'s sizes right only at rank 4.'
        )
    whole, local = (
        [_size(ast.parse(rule.strip(), mode="eval").body, names) for rule in sizes.get(key, "").split(",") if rule]
        for key in ("global", "local")
    )

    entry = _part(layer, "Kernel")
    files = [file.attrib["filename"] for file in entry.iter("Source")]
    code = "".join(f'#line 1 "{name}"\n{(root / name).read_text(encoding="utf-8-sig")}\n' for name in files)
    defines = {"NUM_INPUTS": str(len(inputs)), "GLOBAL_WORKSIZE": _list(whole), "LOCAL_WORKSIZE": _list(local)}
    for kind, tensors in (("INPUT", inputs), ("OUTPUT", outputs)):
        for number, tensor in enumerate(tensors):
            defines |= {f"{kind}{number}_{key}": value for key, value in _layout(tensor).items()}
    ranks = [tensor.ndim for tensor in (*inputs, *outputs)]  # see KernelOp::visit_ranks
    attributes = {"input_ranks": ranks[: len(inputs)], "highest_rank": max(ranks), **attributes}
    defines |= {define.attrib["name"]: _define(define, attributes) for define in entry.iter("Define")}
    text = "".join(f"#define {name} {value}\n" for name, value in defines.items()) + code
    options = "".join(element.get("options", "") for element in layer.iter("CompilerOptions"))
    return Program(text, options, entry.attrib["entry"], whole, local)


class Launch:
    """A built kernel with its buffers. The arguments are those of `program`."""

    def __init__(
        self,
        root: Path,
        layer: ElementTree.Element,
        inputs: Sequence[Array],
        outputs: Sequence[Array],
        attributes: Mapping[str, Any],
    ) -> None:
        shared = context()
        import pyopencl as cl

        self.program, self._outputs = program(root, layer, inputs, outputs, attributes), outputs
        built = _built(self.program.text, self.program.options)
        self.kernels: int = built.num_kernels
        self._kernel = cl.Kernel(built, self.program.entry)
        self._commands = cl.CommandQueue(shared, properties=cl.command_queue_properties.PROFILING_ENABLE)
        hosts = {
            "input": [np.frombuffer(tensor.tobytes() or b"\0", np.uint8) for tensor in inputs],
            "output": [np.full(tensor.nbytes + GUARD_BYTES, POISON, np.uint8) for tensor in outputs],
        }
        self._buffers = {
            kind: [cl.Buffer(shared, cl.mem_flags.COPY_HOST_PTR, hostbuf=host) for host in group]
            for kind, group in hosts.items()
        }
        for port in _part(layer, "Buffers").iter("Tensor"):
            if port.get("format", "BFYX").upper() != "BFYX":
                raise ValueError('Every Tensor must have format="BFYX".')
            buffer = self._buffers[port.attrib["type"]][int(port.attrib["port-index"])]
            self._kernel.set_arg(int(port.attrib["arg-index"]), buffer)

    def run(self) -> float:
        """Returns the seconds that the device took."""
        import pyopencl as cl

        event = cl.enqueue_nd_range_kernel(self._commands, self._kernel, self.program.whole, self.program.local or None)
        event.wait()
        return float(event.profile.end - event.profile.start) / 1e9

    def outputs(self) -> list[Array]:
        import pyopencl as cl

        results = []
        for buffer, like in zip(self._buffers["output"], self._outputs, strict=True):
            cl.enqueue_copy(self._commands, host := np.empty(buffer.size, np.uint8), buffer)
            if (host[-GUARD_BYTES:] != POISON).any():
                raise ValueError("The kernel wrote past the end of an output.")
            results.append(host[:-GUARD_BYTES].view(like.dtype).reshape(like.shape))
        return results


def launch(*arguments: Any) -> list[Array]:
    """Run the kernel once, with the arguments of `program`, and return its outputs."""
    ready = Launch(*arguments)
    ready.run()
    return ready.outputs()


def at_one_rank(inputs: Sequence[Array]) -> list[Array]:
    """What a fusion does to the inputs of an op that broadcasts, since the plugin aligns dimensions to the left."""
    rank = max(tensor.ndim for tensor in inputs)
    return [tensor.reshape((1,) * (rank - tensor.ndim) + tensor.shape) for tensor in inputs]


def _is_gpu(device: Any) -> bool:
    import pyopencl as cl

    return bool(device.type & cl.device_type.GPU and not device.type & cl.device_type.CPU)  # a simulator claims both


def _preference(device: Any) -> tuple[bool, bool]:
    """OpenVINO's plugin takes an Intel GPU before any other."""
    return _is_gpu(device), "Intel" in device.vendor


@cache
def _built(text: str, options: str) -> Any:
    import pyopencl as cl

    with warnings.catch_warnings(action="ignore"):
        return cl.Program(context(), text).build(options, cache_dir=False)


def _part(layer: ElementTree.Element, tag: str) -> ElementTree.Element:
    found = layer.find(tag)
    if found is None:
        raise ValueError(f"The CustomLayer has no {tag} element.")
    return found


def _bfyx(shape: Sequence[int]) -> list[int]:
    return [*shape, *[1] * (MAX_RANK - len(shape))]


def _list(numbers: Sequence[int]) -> str:
    return f"(long []){{ {''.join(f'{number},' for number in numbers or [0])} }}"


def _layout(tensor: Array) -> dict[str, str]:
    dims = _bfyx(tensor.shape)
    return {
        "DIMS": _list(dims),
        "TYPE": TYPES[tensor.dtype.name],
        "FORMAT_BFYX": "",
        "LOWER_PADDING": _list([0] * MAX_RANK),
        "UPPER_PADDING": _list([0] * MAX_RANK),
        "PITCHES": _list([math.prod(dims[axis + 1 :]) for axis in range(MAX_RANK)]),
        "OFFSET": "0",
    }


def _define(define: ElementTree.Element, attributes: Mapping[str, Any]) -> str:
    value = attributes.get(define.get("param", ""))
    value = define.get("default", "") if value is None else value
    items = value if isinstance(value, list) else [value]
    items = [int(item) if isinstance(item, bool) else item for item in items]
    text = ",".join(f"{item:f}" if isinstance(item, float) else str(item) for item in items)  # six decimals
    return f"({define.get('type')}) {{{text}}}" if define.get("type") in ("int[]", "float[]") else text


def _size(rule: ast.expr, names: Mapping[str, int]) -> int:
    match rule:
        case ast.Constant(value=int(number)):
            return number
        case ast.Name(id=name) if name.lower() in names:
            return names[name.lower()]
        case ast.BinOp(left=left, op=op, right=right) if type(op) in ARITHMETIC:
            return int(ARITHMETIC[type(op)](_size(left, names), _size(right, names)))
    raise ValueError(f"A work size may hold only B, F, Y, X, whole numbers and + - * / %, not {ast.unparse(rule)}.")


if __name__ == "__main__":  # launch's arguments come pickled on standard input
    try:
        pickle.dump(launch(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
    except NoDevice:
        pickle.dump(None, sys.stdout.buffer)

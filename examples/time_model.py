"""Time an ONNX model on the stock wheel, and as IR saved from a workspace's `convert_model(fuse=True)`.

python examples/time_model.py MODEL.onnx INPUTS.npz [WORKSPACE]
"""

import importlib
import statistics
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import openvino as ov

TURNS = 15
PRECISION = "INFERENCE_PRECISION_HINT"


def main(model: str, inputs: str, workspace: str = "opwright_ops") -> None:
    sys.path.insert(0, str(Path(workspace).resolve().parent))
    ops, core, feed = importlib.import_module(Path(workspace).resolve().name), ov.Core(), dict(np.load(inputs))
    if ops.LIBRARY:
        core.add_extension(ops.LIBRARY)
    with TemporaryDirectory() as folder:
        ov.save_model(ops.convert_model(model, fuse=True), saved := Path(folder, "fused.xml"), compress_to_fp16=False)
        for precision in dict.fromkeys(["f32", core.get_property("CPU", PRECISION).to_string()]):
            settings = {PRECISION: precision}
            both = [ov.Core().compile_model(model, "CPU", settings), core.compile_model(saved, "CPU", settings)]
            times = [[seconds(each, feed) for each in both] for _ in range(TURNS + 1)][1:]  # the first turn warms up
            stock, fused = (1000 * statistics.median(each) for each in zip(*times, strict=True))
            print(f"{precision}: stock {stock:.1f} ms, fused {fused:.1f} ms, {stock / fused:.2f}x (medians of {TURNS})")


def seconds(model: ov.CompiledModel, feed: dict[str, np.ndarray]) -> float:
    start = time.perf_counter()
    model(feed)
    return time.perf_counter() - start


if __name__ == "__main__":
    main(*sys.argv[1:])

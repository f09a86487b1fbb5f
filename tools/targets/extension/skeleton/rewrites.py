"""Passes that swap a slow stock op for several others. What they leave needs no library.

`fuse` applies those that manifest.json lists: the ones that were measured to be faster in a model.
"""

from contextlib import suppress

import numpy as np
import openvino as ov
from openvino import opset13 as ops
from openvino.passes import Manager, Matcher, MatcherPass, WrapType

LONGEST_FRAME = 128  # a convolution's work grows with the square of the frame


class Rewrite(MatcherPass):  # type: ignore[misc]
    root: str

    def __init__(self) -> None:
        super().__init__()
        self.register_matcher(Matcher(WrapType(self.root), type(self).__name__), self._replace)

    def build(self, node: ov.Node) -> ov.Node | None:
        """What takes the node's place, or None to leave it."""
        raise NotImplementedError

    def _replace(self, matcher: Matcher) -> bool:
        old = matcher.get_match_root()
        new = self.build(old) if old.get_output_element_type(0) == ov.Type.f32 else None
        if new is None:
            return False
        for key, entry in old.rt_info.items():
            with suppress(TypeError):  # Python cannot copy the passes' own marks, which they make again
                new.rt_info[key] = entry.value
        new.set_friendly_name(old.get_friendly_name())
        old.output(0).replace(new.output(0))
        return True


class StftAsConvolution(Rewrite):
    """The plugin transforms one frame at a time, which is slow when frames are short."""

    root = "opset15.STFT"

    def build(self, node: ov.Node) -> ov.Node | None:
        signal, *settings = node.input_values()
        window, size, step = map(_constant, settings)
        if window is None or size is None or step is None or _rank(signal) != 2:
            return None
        if window.size != size.item() or window.size > LONGEST_FRAME:
            return None
        bins = np.fft.rfft(np.diag(window.astype(float)), axis=0)  # a row for each bin, exactly real at both ends
        weights = np.stack([bins.real, bins.imag], axis=1).reshape(-1, 1, window.size).astype(np.float32)
        mixed = ops.convolution(ops.unsqueeze(signal, 1), weights, [int(step.item())], [0], [0], [1])
        paired = ops.reshape(mixed, [0, len(bins), 2, -1], special_zero=True)
        return ops.transpose(paired, [0, 1, 3, 2] if node.get_attributes()["transpose_frames"] else [0, 3, 1, 2])


class UpsamplingAsConvolution(Rewrite):
    """A transposed convolution with stride s is s ordinary ones, interleaved. Those have the faster kernels."""

    root = "opset1.ConvolutionBackpropData"

    def build(self, node: ov.Node) -> ov.Node | None:
        settings, weights = node.get_attributes(), _constant(node.input_value(1))
        plain = node.get_input_size() == 2 and settings["auto_pad"] == "explicit" and settings["dilations"] == [1]
        if weights is None or not plain:
            return None
        (stride,), (inputs, outputs, width) = settings["strides"], weights.shape
        first, past = settings["pads_begin"][0], settings["pads_end"][0] - sum(settings["output_padding"])
        if stride == 1 or width % stride or min(first, past) < 0:
            return None
        taps = width // stride
        phases = weights.reshape(inputs, outputs, taps, stride)[:, :, ::-1].transpose(1, 3, 0, 2)
        phases = np.ascontiguousarray(phases).reshape(outputs * stride, inputs, taps)
        mixed = ops.convolution(node.input_value(0), phases, [1], [taps - 1], [taps - 1], [1])
        woven = ops.transpose(ops.reshape(mixed, [0, outputs, stride, -1], special_zero=True), [0, 1, 3, 2])
        whole = ops.reshape(woven, [0, outputs, -1], special_zero=True)
        return ops.slice(whole, [first], [-past or np.iinfo(np.int32).max], [1], [2]) if first or past else whole


REWRITES: dict[str, type[Rewrite]] = {rewrite.__name__: rewrite for rewrite in Rewrite.__subclasses__()}


def rewrite(model: ov.Model, name: str) -> ov.Model:
    manager = Manager()
    manager.register_pass(REWRITES[name]())
    manager.run_passes(model)
    return model


def _constant(value: ov.Output) -> np.ndarray | None:
    """Also behind the conversion of a compressed weight."""
    node = value.get_node()
    source = node.input_value(0).get_node() if node.get_type_name() == "Convert" else node
    if source.get_type_name() != "Constant":
        return None
    return np.asarray(source.get_data(dtype=np.float32 if value.get_element_type().is_real() else np.int64))


def _rank(value: ov.Output) -> int | None:
    shape = value.get_partial_shape()
    return len(shape) if shape.rank.is_static else None

"""Describe a model from its files alone. Nothing here runs its code or reads its weights."""

import json
import re
import zipfile
from math import prod
from typing import Any

from ..errors import RequestError
from ..frameworks.onnx.model_file import ModelFile
from .routing import Profile
from .source import Source

MOST_DESCRIPTION_BYTES = 200 << 20
TRAITS = {  # by the keys of a configuration
    "encoder-decoder": r"is_encoder_decoder",
    "multimodal": r"(vision|audio|image)_(config|token_id|token_index)",
    "recurrent": r"state_size|ssm_\w+|mamba_\w+|time_step_rank|lru_width|linear_conv_kernel_dim|rescale_every",
    "mixture-of-experts": r"\w*num_\w*experts\w*|n_routed_experts",
    "quantized": r"quantization_config",
}


def describe(source: Source) -> Profile:
    profile = Profile(kind=source.kind, bytes=None if source.weights else source.bytes)
    if source.kind == "transformers":
        config = read_config(source)
        keys = [key for part in (config, *config.values()) if isinstance(part, dict) for key in part if part[key]]
        profile.traits = [trait for trait, keyed in TRAITS.items() if any(re.fullmatch(keyed, key) for key in keys)]
        profile.model_type = str(config.get("model_type") or "") or None
        profile.architecture = ", ".join(map(str, config.get("architectures") or ())) or None
    elif source.kind == "onnx":
        model = ModelFile(source.path)
        profile.ops = sorted(model.ops)
        profile.parameters = sum(prod(tensor.dims) for tensor in model.proto.graph.initializer)
        profile.versions = {f"opset {domain}".strip(): str(version) for domain, version in model.opsets.items()}
    elif source.kind == "exported":
        targets = re.findall(r'"target":\s*"torch\.ops\.(\w+)\.(\w+)', _text(source, r"models/\w+\.json|program\.json"))
        profile.ops = sorted({"::".join(target) for target in targets})
    elif source.kind == "torchscript":
        calls = re.findall(r"(?<![\w.])(?:torch|ops\.(\w+))\.(\w+)\(", _text(source, r"code/.*\.py"))
        profile.ops = sorted({f"{space or 'aten'}::{name}" for space, name in calls})
    return profile


def read_config(source: Source) -> dict[str, Any]:
    try:
        config = json.loads((source.path / "config.json").read_bytes())
    except (ValueError, RecursionError) as error:
        raise RequestError(f"The config.json of {source.name} is not JSON: {error}") from None
    if not isinstance(config, dict):
        raise RequestError(f"The config.json of {source.name} is no JSON object.")
    return config


def _text(source: Source, ending: str) -> str:
    try:
        with zipfile.ZipFile(source.path) as archive:
            members = [member for member in archive.infolist() if re.search(f"(?:{ending})$", member.filename)]
            if sum(member.file_size for member in members) > MOST_DESCRIPTION_BYTES:
                return ""
            return "\n".join(archive.read(member).decode(errors="replace") for member in members)
    except zipfile.BadZipFile as error:
        raise RequestError(f"{source.name} is damaged: {error}") from None

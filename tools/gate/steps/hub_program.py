"""A transformers model in a folder, for strategy.py."""

import inspect
import json
import sys
from contextlib import suppress
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

import numpy as np
import torch

try:
    import_module("torchvision")
except Exception:  # one that was built for another PyTorch would break every import of transformers
    sys.modules["torchvision"] = None  # type: ignore[assignment]

import transformers

strategy, torch_program = import_module("strategy"), import_module("torch_program")
Task = dict[str, Any]
TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json", "vocab.txt", "vocab.json", "tokenizer.model")
TASKS = {  # by the ending of an architecture's name
    "ForSequenceClassification": "text-classification",
    "ForTokenClassification": "token-classification",
    "ForQuestionAnswering": "question-answering",
    "ForMaskedLM": "fill-mask",
    "ForCausalLM": "text-generation",
    "LMHeadModel": "text-generation",
    "ForConditionalGeneration": "text2text-generation",
    "ForImageClassification": "image-classification",
    "ForObjectDetection": "object-detection",
    "ForSemanticSegmentation": "semantic-segmentation",
    "ForAudioClassification": "audio-classification",
    "ForCTC": "automatic-speech-recognition",
    "VisionEncoderDecoderModel": "image-to-text",
}
GENERATORS = {  # these have several IRs or a state, so optimum-intel's own class runs them
    "text-generation": "OVModelForCausalLM",
    "text2text-generation": "OVModelForSeq2SeqLM",
    "automatic-speech-recognition": "OVModelForSpeechSeq2Seq",
    "image-to-text": "OVModelForVision2Seq",
}


def probe(task: Task) -> dict[str, Any]:
    folder = Path(task["path"])
    stated = json.loads((folder / "config.json").read_bytes())
    native = stated.get("model_type") in transformers.CONFIG_MAPPING
    remote = bool(stated.get("auto_map")) and not native
    profile: dict[str, Any] = {"remote_code": remote, "versions": _versions()}
    facts = {"known": native, "profile": profile}
    if not native and not (remote and task["trusted"]):
        return facts
    config, factory = _architecture(task)
    with torch.device("meta"):
        model = factory.from_config(config, trust_remote_code=True) if remote else factory._from_config(config)
    profile |= {"parameters": sum(weight.numel() for weight in model.parameters()), "task": _task(config)}
    if task["exporter"]:
        with suppress(ImportError):
            import_module("optimum.exporters.openvino.model_configs")
            tasks = import_module("optimum.exporters.tasks").TasksManager
            profile["exporter_support"] = False
            with suppress(KeyError):
                tasks.get_supported_tasks_for_model_type(config.model_type, "openvino", library_name="transformers")
                profile["exporter_support"] = True
    if any((folder / name).exists() for name in TOKENIZER_FILES):
        try:
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=task["trusted"])
            tokenizer("A short sentence.")
            profile["tokenizer"] = type(tokenizer).__name__
        except Exception as error:
            facts["tokenizer_error"] = f"the tokenizer does not load: {type(error).__name__}: {error}"
    return facts | {"known": True}


class Named(torch.nn.Module):  # type: ignore[misc]
    """One forward pass with no cache, from plain tensors to plain tensors."""

    def __init__(self, model: Any, names: list[str]) -> None:
        super().__init__()
        self.model, self.names = model, names

    def outputs(self, *inputs: Any) -> dict[str, Any]:
        result = self.model(**dict(zip(self.names, inputs, strict=True)))
        items = (
            result.items() if hasattr(result, "items") else enumerate([result] if torch.is_tensor(result) else result)
        )
        return {str(name): value for name, value in items if torch.is_tensor(value)}

    def forward(self, *inputs: Any) -> tuple[Any, ...]:
        return tuple(self.outputs(*inputs).values())


class Program(torch_program.Program):  # type: ignore[name-defined, misc]
    def load(self, task: Task) -> None:
        self.folder = Path(task["path"])
        self.config, factory = _architecture(task)
        self.config.use_cache = False
        options = {"trust_remote_code": task["trusted"], "use_safetensors": None if task["trusted"] else True}
        model = factory.from_pretrained(self.folder, config=self.config, **options).float().eval()
        self.takes = inspect.signature(model.forward).parameters
        self.main_input = model.main_input_name
        self.names = list(task.get("names") or task.get("given") or self._drawn(2, 8))
        self.module = Named(model, self.names).eval()

    def fitted(self, given: dict[str, Any]) -> Any:
        if unknown := [name for name in given if name not in self.takes]:
            raise strategy.Refused(f"it has no input {unknown[0]}. Name each array, as in {self.main_input}=...")
        return strategy.ordered(given, self.names, [None] * len(given))

    def examples(self) -> list[list[Any]]:
        """The second has another batch and length, which shows a capture that is fixed to the first."""
        if not self.names:
            raise RuntimeError(f"there is no rule for making its input {self.main_input}")
        return [list(self._drawn(*sizes).values()) for sizes in ((2, 8), (3, 11))]

    def eager(self, feed: list[Any]) -> Any:
        with torch.no_grad():
            outputs = self.module.outputs(*torch_program.tensors(feed))
        self.output_names = list(outputs)
        return torch_program.arrays(outputs)

    def dynamic_shapes(self, feed: list[Any]) -> Any:
        """The batch, and the length of a sequence."""
        return (tuple(dict.fromkeys(range(2 if value.ndim == 2 else 1), torch.export.Dim.AUTO) for value in feed),)

    def _drawn(self, batch: int, length: int) -> dict[str, Any]:
        rng, config = np.random.default_rng(length), self.config
        text = config.get_text_config()
        vision = getattr(config, "vision_config", None) or getattr(config, "encoder", None) or config
        inputs: dict[str, Any] = {}
        if self.main_input == "input_ids":
            mask = np.ones((batch, length), np.int64)
            if _task(config) != "text-generation":
                mask[-1, -2:] = 0  # padding; what a decoder gives there is anyone's choice
            inputs |= {"input_ids": rng.integers(0, text.vocab_size, mask.shape), "attention_mask": mask}
        both = "pixel_values" in self.takes and _task(config) == "feature-extraction"
        if self.main_input == "pixel_values" or (both and vision is not config):
            inputs["pixel_values"] = (batch, getattr(vision, "num_channels", 3), *self._image_size(vision))
        if self.main_input == "input_values":
            inputs["input_values"] = (batch, 1000 * length)
        if self.main_input == "input_features" and hasattr(config, "num_mel_bins"):
            inputs["input_features"] = (batch, config.num_mel_bins, 2 * config.max_source_positions)
        if config.is_encoder_decoder and "decoder_input_ids" in self.takes:
            vocabulary = getattr(config, "decoder", None) or text
            inputs["decoder_input_ids"] = rng.integers(0, vocabulary.vocab_size, (batch, length - 3))
        return {
            name: rng.standard_normal(value, np.float32) if isinstance(value, tuple) else value
            for name, value in inputs.items()
            if name in self.takes
        }

    def _image_size(self, vision: Any) -> tuple[int, ...]:
        size = getattr(vision, "image_size", 224)
        with suppress(OSError, ValueError, KeyError):
            size = json.loads((self.folder / "preprocessor_config.json").read_bytes())["crop_size"]
        return (size, size) if isinstance(size, int) else (size["height"], size["width"]) if "height" in size else size


def through_optimum(task: Task) -> dict[str, Any]:
    """What `optimum-cli export openvino` writes, run on the feeds."""
    config, _ = _architecture(task)
    kind = _task(config)
    generates = kind in GENERATORS and (config.is_encoder_decoder or kind == "text-generation")
    strategy.enter("capture")
    intel = import_module("optimum.intel")
    sys.argv = ["optimum-cli", "export", "openvino", "--model", task["path"], "--library", "transformers"]
    sys.argv += ["--task", f"{kind}-with-past" if generates else kind, "--weight-format", task["strategy"]["weights"]]
    sys.argv += ["--trust-remote-code"] * task["trusted"] + ["--disable-convert-tokenizer", "optimum"]
    import_module("optimum.commands.optimum_cli").main()
    strategy.enter("read")
    models = [strategy.core().read_model(path) for path in Path("optimum").glob("*.xml")]
    if not models:
        raise RuntimeError("optimum-cli ended without an error, but wrote no IR")
    strategy.enter("run")
    feeds = [dict(zip(task["names"], feed, strict=True)) for feed in task["feeds"]]
    if generates:
        # The plugin would otherwise quantize activations and the cache too, which is no part of the export.
        exact = {"INFERENCE_PRECISION_HINT": "f32", "KV_CACHE_PRECISION": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": "0"}
        factory = getattr(intel, GENERATORS[kind])
        model = factory.from_pretrained("optimum", ov_config=exact, trust_remote_code=task["trusted"])
        results = [{"logits": _logits(model, feed)} for feed in feeds]
    else:
        compiled = strategy.core().compile_model(models[0], "CPU", {"DYNAMIC_QUANTIZATION_GROUP_SIZE": "0"})
        results = [_by_name(compiled, feed) for feed in feeds]
    names = [name for name in task["output_names"] if all(name in result for result in results)]
    outputs = [[result[name] for name in names] for result in results]
    return {"output_names": names, "outputs": outputs, **strategy.ir_files()}


def _logits(model: Any, feed: dict[str, Any]) -> Any:
    inputs = dict(zip(feed, torch_program.tensors(list(feed.values())), strict=True))
    return model(**inputs).logits.numpy().copy()


def _by_name(compiled: Any, feed: dict[str, Any]) -> dict[str, Any]:
    """An input that the reference was not given gets the value that transformers assumes."""
    like = next(iter(feed.values()))
    ones = np.ones(like.shape[:1] + like.shape[-(2 if like.ndim == 4 else 1) :], np.int64)
    usual = {
        "token_type_ids": 0 * ones,
        "position_ids": ones.cumsum(-1) - 1,
        "attention_mask": ones,
        "pixel_mask": ones,
    }
    results = compiled({port.any_name: (usual | feed)[port.any_name] for port in compiled.inputs})
    return {name: value for port, value in results.items() for name in port.get_names()}


def _architecture(task: Task) -> tuple[Any, Any]:
    """The configuration, and the class that loads the model."""
    config = transformers.AutoConfig.from_pretrained(task["path"], trust_remote_code=task["trusted"])
    name = (config.architectures or [""])[0]
    if not type(config).__module__.startswith("transformers."):
        own = {auto: target for auto, target in config.auto_map.items() if auto.startswith("AutoModel")}
        return config, getattr(transformers, next((auto for auto in own if own[auto].endswith(name)), "AutoModel"))
    return config, getattr(transformers, name, None) or transformers.MODEL_MAPPING[type(config)]


def _task(config: Any) -> str:
    name = (config.architectures or [""])[0]
    task = next((task for ending, task in TASKS.items() if name.endswith(ending)), "feature-extraction")
    if task == "text2text-generation" and type(config) in transformers.MODEL_FOR_SPEECH_SEQ_2_SEQ_MAPPING:
        return "automatic-speech-recognition"
    return "image-text-to-text" if task == "text2text-generation" and hasattr(config, "vision_config") else task


def _versions() -> dict[str, str]:
    versions = {"transformers": transformers.__version__}
    for package in ("optimum-intel", "torch", "openvino"):
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions

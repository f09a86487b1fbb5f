"""What a person means by MODEL: a file, a folder or a Hugging Face id, and of which kind."""

import os
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..errors import RequestError
from ..extras import require
from .routing import Kind

FLAG = "--trust-remote-code"
TAKES = "opwright takes a Hugging Face id or folder, an ONNX file, a .pt2, a TorchScript file or a SavedModel."
TORCH_SUFFIXES = (".pt", ".pt2", ".pth", ".ts", ".torchscript", ".ptl", ".pkl", ".ckpt")
SUFFIXES = (*TORCH_SUFFIXES, ".onnx", ".bin", ".pb", ".tflite", ".xml", ".safetensors", ".h5", ".keras", ".gguf")
LOG_SUFFIXES = (".log", ".txt", ".md")
FOLDER_MARKS = ("saved_model.pb", "config.json")
PICKLE = re.compile(rb"\x80[\x02-\x05]")
HUB_ID = re.compile(r"(?:(?:https?://?)?(?:huggingface|hf)\.co/)?(\w[\w.-]{0,95}(?:/\w[\w.-]{0,95})?)(?:/tree/main)?/?")
# The extra that a kind of model needs, and the one module of it that is enough, if one is.
EXTRAS: dict[Kind, tuple[str, str | None]] = {
    "transformers": ("hub", None),
    "exported": ("torch", "torch"),
    "torchscript": ("torch", "torch"),
    "pickle": ("torch", "torch"),
    "saved-model": ("tensorflow", None),
}


@dataclass(frozen=True)
class Source:
    name: str  # as the person gave it
    kind: Kind
    path: Path
    trusted: bool = False  # its own Python code and pickles may run, in the sandbox
    repository: str | None = None  # on the hub
    weights: tuple[str, ...] = ()  # the repository's files that are still to be downloaded

    @property
    def readable(self) -> tuple[Path, ...]:
        """What a sandboxed process needs in order to load it."""
        if self.kind == "pickle":  # it names its classes, which usually lie beside it
            return self.path, *self.path.parent.glob("*.py")
        if self.kind == "ir":
            return self.path, self.path.with_suffix(".bin")
        cached = self.path.parent.name == "snapshots"  # the hub's cache keeps only links there
        return (self.path, self.path.parent.parent / "blobs") if cached else (self.path,)

    @property
    def bytes(self) -> int:
        files = self.path.rglob("*") if self.path.is_dir() else self.readable
        return sum(file.stat().st_size for file in files if file.is_file() and ".git" not in file.parts)


def hub_id(text: str) -> str | None:
    """The repository that `text` names, unless it looks like the path of something that is missing."""
    found = HUB_ID.fullmatch(text)
    if not found or text.lower().endswith((*SUFFIXES, *LOG_SUFFIXES, ".npz", ".json", ".onnxtxt", ".py", ".yaml")):
        return None
    return None if Path(text.partition("/")[0]).is_dir() else found[1]


def is_archive_or_pickle(path: Path) -> bool:
    """Whether PyTorch may have written this file, and so OpenVINO must not be given it outside the sandbox."""
    with path.open("rb") as file:
        if path.name in FOLDER_MARKS or PICKLE.match(file.read(2)):
            return True
    return any(re.search(r"\.pkl$|^archive_format$|^serialized_", member.name) for member in _members(path))


def locate(model: str | Path, trusted: bool = False) -> Source:
    """Of a hub model, only the small files are downloaded."""
    name = str(model)
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path.expanduser raises for an unknown user)
    if os.path.exists(path):  # noqa: PTH110 (Path.exists raises for a long name)
        path = path.parent if path.name in FOLDER_MARKS else path
        source = Source(name, _kind(name, path, trusted), path.resolve(), trusted)
    elif repository := hub_id(name):
        require("hub", f"{name} does not exist here, and a Hugging Face model", only="huggingface_hub")
        from .hub import fetch

        source = fetch(name, repository, trusted)
    else:
        raise RequestError(f"{name[:300]} does not exist.")
    if source.kind in EXTRAS:
        extra, only = EXTRAS[source.kind]
        require(extra, name, only)
    return source


def needs_trust(name: str, what: str) -> RequestError:
    return RequestError(f"{name} {what}. If you trust it, add {FLAG}; it then runs in the sandbox.")


def choose_weights(name: str, files: list[str], trusted: bool) -> list[str]:
    """Among the files of a transformers model."""
    if safe := [file for file in files if re.fullmatch(r"model(-\d+-of-\d+)?\.safetensors", file)]:
        return safe
    pickled = [file for file in files if re.fullmatch(r"pytorch_model(-\d+-of-\d+)?\.bin", file)]
    if pickled and not trusted:
        raise needs_trust(name, "has its weights only as a pickle, which can run any code")
    if not pickled:
        raise RequestError(f"{name} has no PyTorch weights: neither model.safetensors nor pytorch_model.bin.")
    return pickled


def _kind(name: str, path: Path, trusted: bool) -> Kind:
    if path.is_dir():
        return _folder_kind(name, path)
    if not path.is_file():
        raise RequestError(f"{name} is neither a file nor a folder.")
    if kind := _archive_kind(name, path, trusted):
        return kind
    with path.open("rb") as file:
        head = file.read(64)
    suffix = path.suffix.lower()
    if head.startswith(b"version https://git-lfs"):
        raise RequestError(f"{name} is only a Git LFS pointer. Fetch the real file with: git lfs pull")
    if suffix in (".onnx", ".xml", *LOG_SUFFIXES):
        return "onnx" if suffix == ".onnx" else "ir" if suffix == ".xml" else "log"
    if PICKLE.match(head):
        return _pickle(name, trusted)
    if suffix in TORCH_SUFFIXES:
        raise RequestError(f"{name} is empty, cut short, or is no PyTorch model.")
    raise RequestError(f"{name} is no model of a kind that is known here. {TAKES}")


def _folder_kind(name: str, path: Path) -> Kind:
    if (path / "saved_model.pb").is_file():
        return "saved-model"
    if (path / "config.json").is_file():
        return "transformers"
    inside = sorted(file.name for file in path.iterdir() if file.suffix.lower() in SUFFIXES)
    hint = f"Name a file in it, such as {inside[0]}." if inside else TAKES
    raise RequestError(f"The folder {name} holds neither config.json nor saved_model.pb. {hint}")


def _archive_kind(name: str, path: Path, trusted: bool) -> Kind | None:
    """People give PyTorch's three formats any suffix."""
    members = _members(path)
    names = {member.name for member in members}
    if names & {"archive_format", "serialized_exported_program.json"}:
        if not trusted and any(each.name.startswith("opaque_obj") or "aotinductor" in each.parts for each in members):
            raise needs_trust(name, "holds pickled objects or native code")
        return "exported"
    if "constants.pkl" in names:
        return "torchscript"  # PyTorch reads these with a reader of its own, which calls no Python
    return _pickle(name, trusted) if "data.pkl" in names else None


def _members(path: Path) -> list[PurePosixPath]:
    try:
        with zipfile.ZipFile(path) as archive:
            return [PurePosixPath(member) for member in archive.namelist()]
    except zipfile.BadZipFile:
        return []


def _pickle(name: str, trusted: bool) -> Kind:
    if not trusted:
        raise needs_trust(name, "is a pickle, as torch.save writes, and loading one can run any code")
    return "pickle"

"""Download from the Hugging Face hub: first what describes a model, and its weights only once they are needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from huggingface_hub import HfApi, errors, snapshot_download
from huggingface_hub.utils import disable_progress_bars

from ..errors import Blocked, RequestError
from ..workspace.cache import cache_dir
from .source import TAKES, Source

DESCRIBING = (".json", ".txt", ".model", ".tiktoken")


def fetch(name: str, repository: str, trusted: bool) -> Source:
    disable_progress_bars()
    with _explained(repository):
        files = _files(repository)
        exported = sorted((file for file in files if file.endswith(".onnx")), key=len)
        in_pytorch = any(file.endswith((".safetensors", ".bin")) and "/" not in file for file in files)
        if exported and not (in_pytorch and "config.json" in files):
            return Source(name, "onnx", _onnx(repository, exported, files), trusted, repository)
        if "config.json" not in files:
            raise RequestError(f"{repository} is no transformers model: it has no config.json. {TAKES}")
        top = [file for file in files if "/" not in file]
        small = [file for file in top if file.endswith((*DESCRIBING, ".py") if trusted else DESCRIBING)]
        folder = Path(snapshot_download(repository, allow_patterns=small))
    return Source(name, "transformers", folder, trusted, repository, tuple(sorted(set(top) - set(small))))


def with_weights(source: Source, files: list[str]) -> Source:
    with _explained(source.name):
        snapshot_download(source.repository, revision=source.path.name, allow_patterns=files)
    return replace(source, weights=())


def _files(repository: str) -> list[str]:
    """With no network, those that an earlier run left."""
    try:
        return [file.rfilename for file in HfApi().model_info(repository).siblings]
    except (errors.HfHubHTTPError, errors.HFValidationError):
        raise
    except Exception as error:  # each release has another HTTP client, with errors of its own
        try:
            folder = Path(snapshot_download(repository, local_files_only=True))
        except errors.LocalEntryNotFoundError:
            raise error from None
        return [file.relative_to(folder).as_posix() for file in folder.rglob("*")]


def _onnx(repository: str, exported: list[str], files: list[str]) -> Path:
    """As plain files, since ONNX refuses external data behind a link."""
    usual = [file for file in exported if Path(file).name == "model.onnx"] or exported
    if len(usual) > 1 and usual is exported:
        raise RequestError(f"{repository} holds several ONNX files, such as {usual[0]}. Download one and name it.")
    folder = cache_dir("hub", repository.replace("/", "--"))
    snapshot_download(repository, local_dir=folder, allow_patterns=[f for f in files if f.startswith(usual[0])])
    return folder / usual[0]


@contextmanager
def _explained(repository: str) -> Iterator[None]:
    try:
        yield
    except (RequestError, Blocked):
        raise
    except Exception as error:
        raise _explanation(repository, error) from None


def _explanation(repository: str, error: BaseException) -> Exception:
    if isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__:
        error = error.__cause__
    status = getattr(getattr(error, "response", None), "status_code", None)
    if isinstance(error, errors.GatedRepoError):
        return Blocked(
            f"{repository} is gated. Ask for access on its page on the hub, then log in with `hf auth login` "
            "or set HF_TOKEN."
        )
    if status in (401, 403, 404) or isinstance(error, errors.HFValidationError):
        return RequestError(
            f"{repository} is neither a path here nor a model that the hub serves. Check its spelling; "
            "for a private model, log in with `hf auth login` or set HF_TOKEN."
        )
    return Blocked(f"{repository} could not be downloaded: {' '.join(str(error).split())[:300]}")

"""Turn what a person typed (op names, sentences, spec files) into op specs and stages."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..tools.errors import RequestError
from ..tools.models.source import FOLDER_MARKS, SUFFIXES, hub_id
from ..tools.options import Options
from ..tools.report import STAGES, Progress, Report, Stage
from ..tools.spec import OpSpec
from .formulas import formula_in, spec_from_formula
from .op_names import SCOPE, OpNames
from .sentences import ops_in, source_in
from .spec_files import READERS, read_spec, read_with_reference

if TYPE_CHECKING:
    from ..agents.session import Guest

MAX_CHARACTERS = 10_000

_STAGE = f"(?:{'|'.join(STAGES)})"
_STAGE_LIST = rf"{_STAGE}(?:(?:\s*,\s*|,?\s+and\s+){_STAGE})*"
STAGE_PHRASE = re.compile(
    rf"--stages[ =](?P<flag>\S+)|(?:\b(?:with|through|using)\s+)?(?:\b(?:the|a)\s+)?"
    rf"\b(?:(?:all|every)(?:\s+(?:the|five|5))*\s+stages?|(?P<named>{_STAGE_LIST})\s+(?:stage|kernel)s?)\b",
    re.IGNORECASE,
)
WORD = re.compile(r"""["“]([^"”]+)["”]|`([^`]+)`|(?<!\w)'([^']+)'|((?:\\ |[^\s,;])+|[,;])""")


class Request(NamedTuple):
    specs: tuple[OpSpec, ...]
    stages: tuple[Stage, ...] = ()
    model: Path | None = None  # a file, a folder or a Hugging Face id, whose failing ops are the ones to enable
    inputs: Path | None = None
    trusted: bool = False  # the model's own code may run
    packages: Path | None = None

    def fulfil(self, options: Options, progress: Progress, guest: "Guest | None" = None) -> Report:
        from .. import deploy, sweep

        if self.model:
            model = (self.model, self.inputs, self.specs, options, progress)
            return deploy.enable_model(*model, trusted=self.trusted, packages=self.packages, guest=guest)
        return sweep.enable(self.specs, options, progress, guest)


def parse_stages(text: str) -> tuple[Stage, ...]:
    """`all` or `core,cpu`, as stages in the graph's order."""
    asked = set(re.findall(r"[^\s,]+", text.lower()))
    if not asked or not asked <= {"all", *STAGES}:
        raise RequestError(f"'{text}' is not a list of stages. Give all, or some of {','.join(STAGES)}.")
    return tuple(stage for stage in STAGES if asked & {"all", stage})


def parse_arguments(arguments: Sequence[str], names: OpNames) -> Request:
    """The arguments of `opwright enable`: each is a file, a sentence, or one word of a list or a sentence."""
    files = [argument for argument in arguments if _is_file(argument)]
    words = [argument for argument in arguments if argument not in files]
    if len(words) == 1 and " " in words[0]:
        return parse(words[0], names, files)
    return parse(" ".join(["enable", *words]), names, files)


def parse_with_reference(arguments: Sequence[str], names: OpNames, reference: Path) -> Request:
    """One custom op, and perhaps a model that uses it."""
    model = [each for each in arguments if is_model(each, names) or each.lower().endswith(".npz")]
    if len(ops := [each for each in arguments if each not in model]) != 1:
        raise RequestError("--reference is for one custom op. Give its spec file, or a name: com.example.MyOp.")
    rest = parse_arguments(model, names) if model else Request(())
    return rest._replace(specs=(read_with_reference(ops[0], reference),))


def parse(text: str, names: OpNames, files: Sequence[str] = ()) -> Request:
    if len(text) > MAX_CHARACTERS:
        raise RequestError(f"The request is longer than {MAX_CHARACTERS:,} characters. Name only the ops.")
    if not files and (formula := formula_in(STAGE_PHRASE.sub(" ", text).strip())) is not None:
        return Request((spec_from_formula(formula),), stages_in(text) or ("core", "frontend", "cpu", "fusion"))
    words = _join_paths(split(STAGE_PHRASE.sub(" ", text)))
    files = [*files, *filter(is_path, words)]
    if option := next((word for word in words if word.startswith("--")), None):
        raise RequestError(f"{option} cannot be part of a request. Options go on opwright's command line.")
    names = names.of(source_in([word for word in words if not is_path(word)]) or names.source)
    models = [Path(file) for file in dict.fromkeys(files) if is_model(file, names)]
    inputs = [Path(file) for file in files if file.lower().endswith(".npz")]
    if len(models) > 1 or len(inputs) > len(models):
        raise RequestError("A request takes one model at a time, and at most one .npz file of inputs for it.")
    specs = [_read(file, names.revises) for file in files if Path(file) not in models + inputs]
    ops = ops_in(["," if is_path(word) else word for word in words], names)
    # "Snake from snake.onnxtxt" means the file's Snake, not the one that the workspace holds.
    specs += [names.spec(op) for op in ops if op not in {spec.op for spec in specs}]
    if not specs and not models:
        raise RequestError(f"The request names no op. {SCOPE} For example: enable Log1p")
    return Request(_distinct(specs), stages_in(text), next(iter(models), None), next(iter(inputs), None))


def split(text: str) -> list[str]:
    """Words without their punctuation. Quoted text is one word, and so is a comma."""
    words: list[str] = []
    for *quoted, bare in WORD.findall(text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")):
        word = "".join(quoted) or bare.replace(";", ",").replace("\\ ", " ").lstrip("([{*").rstrip(".!?:)]}*")
        words += split(word) if any(quoted) and not is_path(word) else [word]
    return [word for word in words if word.strip("-")]


def paths_in(text: str) -> list[str]:
    return list(filter(is_path, _join_paths(split(text))))


def stages_in(text: str) -> tuple[Stage, ...]:
    """The stages that a sentence asks for: "with all stages", "with cpu and gpu kernels"."""
    lists = [match["flag"] or match["named"] or "all" for match in STAGE_PHRASE.finditer(text)]
    return parse_stages(re.sub(r"(?i)\band\b", ",", ",".join(lists))) if lists else ()


def _is_file(text: str) -> bool:
    # A stray file named like an op must not hide the op.
    return is_path(text) and os.path.exists(os.path.expanduser(text))  # noqa: PTH110, PTH111 (Path's versions raise)


def is_model(file: str, names: OpNames) -> bool:
    if file.lower().endswith((*READERS, ".npz", ".txt", ".py")):
        return False
    listed = all(names.find(part) for part in file.split("/"))  # "and/or" and "Det/Log1p" are not sent to the hub
    return file.lower().endswith(SUFFIXES) or _is_file(file) or ("/" in file and bool(hub_id(file)) and not listed)


def is_path(word: str) -> bool:
    if "/" in word or word.lower().endswith((*READERS, *SUFFIXES, ".npz", ".txt", ".yaml", ".yml", ".py")):
        return True
    return any(os.path.isfile(f"{word}/{mark}") for mark in FOLDER_MARKS)  # noqa: PTH113 (a model's folder)


def _join_paths(words: list[str]) -> list[str]:
    """Put an unquoted path with spaces together again, where such a file exists."""
    joined: list[str] = []
    for word in words:
        joined.append(word)
        tails = range(max(len(joined) - 8, 0), len(joined) - 1)
        if (start := next((i for i in tails if _is_file(" ".join(joined[i:]))), None)) is not None:
            joined[start:] = [" ".join(joined[start:])]
    return joined


def _read(file: str, revises: bool) -> OpSpec:
    path = Path(os.path.expanduser(file))  # noqa: PTH111 (Path.expanduser raises for an unknown user)
    if path.suffix.lower() in READERS:
        return read_spec(path, revises)
    raise RequestError(f"{file} is no op, op spec or model. {SCOPE}")


def _distinct(specs: Iterable[OpSpec]) -> tuple[OpSpec, ...]:
    by_op: dict[str, OpSpec] = {}
    for spec in specs:
        if by_op.setdefault(spec.op, spec) != spec:
            raise RequestError(f"The request holds two different specs of {spec.op}. Give one.")
    return tuple(by_op.values())

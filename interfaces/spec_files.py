"""Read an op spec from a file. A file only names or defines an op: the spec itself is always derived again."""

import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import yaml
from markdown_it import MarkdownIt
from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from ..tools.errors import RequestError
from ..tools.frameworks.onnx.definition import spec_from_definition, with_definition
from ..tools.frameworks.onnx.signature import spec_from_reference, with_reference
from ..tools.spec import OpSpec
from .op_names import OpNames, spelling
from .sentences import ops_in

MAX_BYTES = 1_000_000
FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)\n---[ \t]*$", re.DOTALL | re.MULTILINE)
SIGNATURE = re.compile(r"\)\s*=>\s*\([^()]*\)\s*[<{]")  # marks a block of code as an ONNX function
HEADER = re.compile(r"^[^#\n]*?\bopset_import\s*:", re.MULTILINE)
TITLE_NOISE = re.compile(r"\b(the|onnx|custom|op|operator|operation|spec|specification)\b(?![.:]+\w):?\s*", re.I)

Trimmed = Annotated[str, AfterValidator(str.strip)]


class Named(BaseModel):
    name: str
    default: Any = None


class Description(BaseModel):
    """What a file says about an op."""

    model_config = ConfigDict(extra="forbid")

    name: Trimmed = ""
    domain: Trimmed = ""
    framework: str = "onnx"
    definition: str = ""
    types: list[str] = []
    doc: str = Field(default="", validation_alias=AliasChoices("doc", "description"))
    inputs: list[Named] | None = None
    outputs: list[Named] | None = None
    attributes: list[Named] | None = None

    @model_validator(mode="before")
    @classmethod
    def _drop_derived(cls, data: Any) -> Any:
        """A workspace's spec.json also holds what was derived, such as `standard`. None of that is believed."""
        if not isinstance(data, dict):
            raise RequestError('it should hold one object, such as {"op": "Log1p"}.')
        derived = OpSpec.model_fields.keys() - cls.model_fields.keys()
        kept = {key: value for key, value in data.items() if value is not None and key not in derived}
        if "op" in kept and kept.get("name", kept["op"]) == kept["op"]:
            kept["name"] = kept.pop("op")
        return kept

    @field_validator("definition", mode="before")
    @classmethod
    def _join_lines(cls, value: Any) -> Any:
        return "\n".join(map(str, value)) if isinstance(value, list) else value

    @field_validator("types", mode="before")
    @classmethod
    def _one_list(cls, value: Any) -> Any:
        if isinstance(value, dict):  # by type variable; the others follow from the main one
            value = value.get("T") or next(iter(value.values()), [])
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @field_validator("inputs", "outputs", "attributes", mode="before")
    @classmethod
    def _name_each(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return [
                {**(about if isinstance(about, dict) else {"default": about}), "name": n} for n, about in value.items()
            ]
        return (
            [{"name": item} if isinstance(item, str) else item for item in value] if isinstance(value, list) else value
        )

    @property
    def op(self) -> str:
        return f"{self.domain}.{self.name}" if self.domain and "." not in self.name else self.name


def read_spec(path: Path, revises: bool = False) -> OpSpec:
    with _faults_of(path):
        return _derive(READERS[path.suffix.lower()](_text(path)), revises)


def read_with_reference(op: str, reference: Path) -> OpSpec:
    """`op` is a custom op's name, or the path of its spec file."""
    with _faults_of(reference):
        source = _text(reference.expanduser())
    with _faults_of(path := Path(op).expanduser()):
        reader = READERS.get(path.suffix.lower())
        given = reader(_text(path)) if reader else Description(name=op)
        if not given.definition and not given.op:
            raise RequestError("it names no op.")
        defined = _derive(given, revises=False) if given.definition else None
        if defined.standard if defined else OpNames().find(given.op):
            raise RequestError("ONNX has this op, and is its reference. A custom one needs a domain: com.example.MyOp.")
        if defined:
            return with_reference(defined, source)
        spec = spec_from_reference(given.op, source, given.types, given.doc)
        _check_agreement(given, spec)
        return spec


@contextmanager
def _faults_of(path: Path) -> Iterator[None]:
    try:
        yield
        return
    except ValidationError as error:
        cause = "; ".join(f"{'.'.join(map(str, e['loc'])) or 'the spec'}: {e['msg']}" for e in error.errors()[:3])
    except UnicodeDecodeError:
        cause = "it is not UTF-8 text. Save it as UTF-8."
    except json.JSONDecodeError as error:
        cause = f"it is not valid JSON: {error}"
    except yaml.YAMLError as error:
        cause = f"its front matter is not valid YAML: {error}"
    except RecursionError:
        cause = "it is nested too deeply."
    except OSError as error:
        cause = f"it cannot be read: {error.strerror}"
    except (RequestError, ValueError) as error:
        cause = str(error)
    raise RequestError(f"{path}: {cause}")


def _text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise RequestError("it is larger than 1 MB, the limit for an op spec.")
    if not path.is_file():
        raise RequestError("it is not a file.")
    if not (text := path.read_text(encoding="utf-8-sig")).strip():
        raise RequestError("it is empty.")
    return text.replace("\N{NO-BREAK SPACE}", " ")  # code that was copied from a web page is indented with them


def _from_markdown(text: str) -> Description:
    fields: dict[str, Any] = {}
    if front := FRONT_MATTER.match(text):
        if not isinstance(fields := yaml.safe_load(front[1]) or {}, dict):
            raise RequestError("its front matter should be lines such as `op: Log1p`.")
        text = text[front.end() :]
    tokens = MarkdownIt().parse(text)
    blocks = [t for t in tokens if t.type in ("fence", "code_block") and _is_definition(t.info, t.content)]
    heading = next((index for index, token in enumerate(tokens) if token.type == "heading_open"), None)
    title = str(fields.pop("title", "") or ("" if heading is None else tokens[heading + 1].content))
    parts = blocks if heading is None else [*blocks, tokens[heading]]
    not_prose = {line for part in parts if part.map for line in range(*part.map)}
    prose = "\n".join(line for number, line in enumerate(text.split("\n")) if number not in not_prose)

    # Front matter also serves other tools, so keys such as `author` are no fault.
    description = Description.model_validate(fields, extra="ignore")
    description.doc = re.sub(r"\n{3,}", "\n\n", f"{description.doc}\n\n{prose}").strip()
    description.definition = "".join(block.content for block in blocks) or description.definition
    if not description.name and not description.definition:  # a definition names its op better than a title does
        description.name = _name_in(title)
    return description


def _name_in(title: str) -> str:
    name = re.split(r"[:,] | [-\N{EN DASH}\N{EM DASH}(]", TITLE_NOISE.sub("", re.sub(r"[`*]", "", title)))[0].strip()
    with suppress(RequestError):
        if len(ops := ops_in(name.split()[:20], OpNames())) == 1:  # "Add support for Log1p"
            return ops[0]
    return name


def _is_definition(language: str, code: str) -> bool:
    return language.strip().lower() in ("onnx", "onnxtxt") or bool(SIGNATURE.search(code))


READERS: dict[str, Callable[[str], Description]] = {
    ".onnxtxt": lambda text: Description(definition=text),
    ".json": lambda text: Description.model_validate(json.loads(text)),
    ".md": _from_markdown,
    ".markdown": _from_markdown,
}


def _derive(given: Description, revises: bool) -> OpSpec:
    names = OpNames(given.framework.lower())
    if (count := len(HEADER.findall(given.definition))) > 1:  # ONNX's parser would read only the first
        raise RequestError(f"it holds {count} definitions. Give one op a file.")
    # A bare name beside a definition leaves the domain to the definition: com.example.Swish is not ONNX's Swish.
    if names.find(given.op) and (not given.definition or ("domain" in given.model_fields_set and not revises)):
        spec = names.spec(names.resolve(given.op))
        if given.definition not in ("", spec.definition):
            spec = with_definition(spec, given.definition, "user")
    elif given.definition:
        spec = spec_from_definition(given.definition, types=given.types, doc=given.doc, revises=revises)
    elif not given.name:
        raise RequestError('it names no op. Give a definition, or the name of an ONNX op as its title or as "op".')
    else:
        close = names.similar(given.op)
        raise RequestError(
            f"ONNX has no op '{given.op[:80]}' and the file holds no definition, so there is no reference to check "
            "against. Add the op as a function in ONNX's text syntax, or give --reference."
            + (f" Or did you mean {', '.join(close)}?" if close else "")
        )
    _check_agreement(given, spec)
    return spec


def _check_agreement(given: Description, spec: OpSpec) -> None:
    """What the file declares must be what gets built."""
    if given.name and spelling(given.op) not in (spec.op.lower(), spec.name.lower()):
        raise RequestError(f"it names {given.op}, but defines {spec.op}.")
    if given.domain not in ("", spec.domain or "ai.onnx"):
        raise RequestError(f"it gives the domain {given.domain}, but defines {spec.op}.")
    for kind, declared, ports in (("inputs", given.inputs, spec.inputs), ("outputs", given.outputs, spec.outputs)):
        least = sum(not port.optional for port in ports)
        if declared is not None and not least <= len(declared) <= len(ports) and not any(p.variadic for p in ports):
            raise RequestError(f"it lists {len(declared)} {kind}, but {spec.op} has {len(ports)}.")
    for attribute in given.attributes or []:
        if attribute.name not in {known.name for known in spec.attributes}:
            raise RequestError(f"it lists the attribute {attribute.name}, which {spec.op} does not have.")
        if attribute.default is not None and not _same(attribute.default, actual := spec.defaults.get(attribute.name)):
            raise RequestError(
                f"it gives {attribute.name} the default {attribute.default!r}; {spec.op} has {actual!r}."
            )


def _same(declared: Any, actual: Any) -> bool:
    if isinstance(declared, list) and isinstance(actual, list | tuple):
        return len(declared) == len(actual) and all(map(_same, declared, actual))
    if isinstance(declared, int | float) and isinstance(actual, float):
        return math.isclose(declared, actual, rel_tol=1e-6)  # ONNX keeps float attributes in 32 bits
    return bool(declared == actual)

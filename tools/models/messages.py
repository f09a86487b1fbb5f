"""OpenVINO's error messages as people pass them on: quoted, wrapped or coloured, and from any release since 2020."""

import re
import unicodedata
from collections.abc import Iterable
from functools import partial

phrase = partial(re.compile, flags=re.VERBOSE | re.IGNORECASE | re.MULTILINE)

# Messages that a list of ops follows.
NO_TRANSLATOR = phrase(
    r"""no\ conversion\ rule\ found\ for(\ operations?)?:? | no\ translator\ found\ for(\ operation(\(s\)|s)?)?:?
    | does\ not\ support\ the\ following\ ONNX\ operations:"""
)
# From a plugin, the IR reader, or a frontend that no workspace extends.
UNKNOWN_LAYER = phrase(
    r"""no\ creator\ found\ for(\ operation(\(s\)|s)?)?:? | cannot\ create\ (?=[\w.]+\ layer\ )
    | unsupported\ (operation\ of\ type|primitive\ of\ type|op\ type|operations?(\ type)?):"""
)
TRANSLATOR_FAILED = phrase(
    r"""conversion\ is\ failed\ for:? | frontend\]\ conversion\ failed\ for | conversion\ failed\ for(\ operations?)?:
    | ^\W{0,20}--\ (?=\S+\ with\ a\ message:)"""
)
FAILED_NODE = phrase(r"consumer:\ \S+ | while\ validating\ ONNX\ node\ '<Node\( ")

# What names a frontend, in a log or in the tag of an issue's title.
FRONTEND_SIGNS = {
    "onnx": phrase(r"frontends[/\\]+onnx | \bONNX\ (Frontend|FE|node|operations)\b | \[ONNX\]"),
    "pytorch": phrase(r"frontends[/\\]+pytorch | \b(PyTorch|PT)\ (Frontend|FE)\b | PtFrameworkNode"),
    "tensorflow": phrase(
        r"frontends[/\\]+tensorflow | \b(TensorFlow(\ Lite)?|TFL?|TFLite)\ (Frontend|FE)\b | no\ translator\ found"
    ),
    "paddle": phrase(r"frontends[/\\]+paddle | \b(Paddle|PDPD)\ (Frontend|FE)\b | no\ creator\ found"),
    "jax": phrase(r"frontends[/\\]+jax | \bJAX\ (Frontend|FE)\b"),
}

# Names that an error lists only because another op failed.
FOLLOW_ON = re.compile(
    r"(\w+::)?SequenceMark|\w*FrameworkNode|ComplexTypeMark|NotSupportedONNXNode|NullNode"
    r"|prim::(Constant|(List|Tuple|Dict)(Construct|Unpack|Index)|GetAttr|If|Loop|device|dtype)"
    r"|(aten::)?_*getitem_*|aten::append|get_attr",
    re.IGNORECASE,
)
TORCH_SPACES = r"(?:aten|prims?|torchvision|quantized)"

_COLOUR = re.compile(r"(?:\x1b|\\u001b|\\x1b|\N{REPLACEMENT CHARACTER})\[[\d;]*m")
_NAME = r"""[`'"*]{0,2}([A-Za-z_][\w.:]{0,120}(?:-\d+|-X)?)(?:\ of\ unknown\ type)?[`'"*]{0,2}"""
# A terminal or an editor may have broken the line after a comma.
_ITEM = re.compile(rf"\s{{0,40}}(?:>\ )?{_NAME}(\ ?,)?")
_FUNCTION = re.compile(r"<built-in (?:function|method) (\w+)[^>\n]{0,80}>")
_ECHOED_SOURCE = re.compile(r"""["']\s*(?:\+|<<)""")


def plain(text: str) -> str:
    """Without what a terminal, a browser or an editor adds."""
    text = unicodedata.normalize("NFKC", _COLOUR.sub("", text)).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    invisible = {ord(each): None for each in set(text) if unicodedata.category(each) in ("Cf", "Cs")}
    lines = "\n".join(line.rstrip() for line in text.translate(invisible).splitlines())
    return re.sub(r"(\s{20})\s+", r"\1", lines)  # longer gaps mean nothing, and would make the patterns slow


def frontends(text: str) -> list[str]:
    return [name for name, sign in FRONTEND_SIGNS.items() if sign.search(text)]


def logged_ops(text: str) -> list[str]:
    """Ops with no translator come first: the others often fail only for want of their inputs' types."""
    for messages in ((NO_TRANSLATOR, UNKNOWN_LAYER), (TRANSLATOR_FAILED,), (FAILED_NODE,)):
        if ops := causes(listed(text, *messages)):
            return ops
    return []


def listed(text: str, *messages: re.Pattern[str]) -> list[str]:
    """The names that follow these messages, as the text spells them."""
    text = _FUNCTION.sub(r"\1", text)
    return [name for message in messages for found in message.finditer(text) for name in _list_at(text, found)]


def canonical(name: str) -> str:
    """`aten.sub.Tensor` is `aten::sub`, and `onnx::Det-22` is `Det`."""
    name = re.sub(r"-\w+$", "", name).removeprefix("torch.ops.").removeprefix("tf.raw_ops.").strip(".:")
    if match := re.match(rf"({TORCH_SPACES})(?:::|\.)(\w+)|(\w+)\.([a-z_]\w*)\.(?:default|Tensor)$", name):
        return "::".join(filter(None, match.groups()))
    if re.search(r"^onnx::|\..*:", name):
        name = re.sub(":+", ".", name)
    return re.sub(r"^(ai\.)?onnx\.(?=\w+$)", "", name)


def causes(names: Iterable[str]) -> list[str]:
    """Each op once, without the names that only follow from another op's failure."""
    return [op for op in dict.fromkeys(map(canonical, names)) if op and not FOLLOW_ON.fullmatch(op)]


def framework_of(name: str) -> str | None:
    """The framework that this spelling belongs to, if it says."""
    if name.startswith("tf."):
        return "tensorflow"
    op = canonical(name)
    return "pytorch" if "::" in op else "onnx" if "." in op or op != name else None


def _list_at(text: str, message: re.Match[str]) -> list[str]:
    names: list[str] = []
    position, in_log = message.end(), message[0].endswith(":") or "found" in message[0]
    while not _ECHOED_SOURCE.match(text, position) and (item := _ITEM.match(text, position)):
        name = item[1].rstrip(".:")
        ends = item[2] or re.match(r"\ *(\n|\\n|$|node\b)", text[item.end() : item.end() + 20])
        # "Conversion failed for my model" names no op, but a log may list Paddle's `pool3d`.
        if name.lower() == name and not re.search(r"::|^aten\.|\.default$", name) and not (in_log and ends):
            break
        names.append(name)
        position = item.end()
        if not item[2]:
            break
    ends_as_a_list = re.match(r"\W*(\n|$)|\ (with|operation|layer|\()|\)", text[position : position + 20])
    return names if in_log or ends_as_a_list else []

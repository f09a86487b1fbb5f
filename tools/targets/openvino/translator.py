"""An extension's translator, made to stand without the workspace's support/ folder."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ...drafts.table import NoDraft
from ..extension.layout import skeleton

FUNCTION = re.compile(
    r"(?:^//[^\n]*\n)*(?:^template [^\n]*\n)?^[A-Za-z][^\n;(){}=]*?(?<![:\w])(?P<name>\w+)\([^;{}]*\) \{\n.*?^\}\n",
    re.M | re.S,
)
INCLUDE = re.compile(r'^#include (["<][^\n]*)\n', re.M)
REGISTRATION = re.compile(r'^\s*OPWRIGHT_REGISTER_\w+\((?:\s*"[^"]*",)+\s*(\w+)[^;]*;', re.M)
USUAL = (
    "<algorithm>",
    *(f'"openvino/{each}.hpp"' for each in ("frontend/exception", "frontend/node_context", "op/constant")),
)
NAMESPACES = re.compile(r"^namespace( opwright)? \{\n|^\}\s*// namespace( opwright)?\n", re.M)


@dataclass(frozen=True)
class Ported:
    includes: str = ""
    code: str = ""  # an unnamed namespace
    function: str = ""  # takes the generic NodeContext


def ported(source: str) -> Ported:
    if '#include "op.hpp"' in source:
        raise NoDraft("its translator in the extension emits the custom op")
    if '"support/shared.hpp"' in source:
        raise NoDraft("its translator in the extension hands its node to another op's")
    if not (registration := REGISTRATION.search(source)):
        raise NoDraft("its translator in the extension has no registration")
    body = NAMESPACES.sub("", INCLUDE.sub("", REGISTRATION.sub("", source)))
    return with_helpers(body, INCLUDE.findall(source), registration[1])


def with_helpers(body: str, includes: list[str], function: str = "", user: str = "") -> Ported:
    """`body`, after what it and the code `user` take from support/."""
    headers = dict.fromkeys(_support_headers(includes))
    includes = [*includes, *(name for text in headers for name in INCLUDE.findall(text))]
    inlined = (INCLUDE.sub("", text).replace("#pragma once\n", "") for text in headers)
    body = re.sub(r"namespace opwright\b(?!::)", "namespace", "".join(inlined) + body).replace("opwright::", "")

    library = skeleton()["support/extension.cpp"]
    local = {found["name"] for found in FUNCTION.finditer(body)}
    helpers = ""
    for found in reversed(list(FUNCTION.finditer(library))):  # a helper calls only those before it
        if found["name"] not in local and re.search(rf"(?<![\w.>:]){found['name']}\(", user + helpers + body):
            helpers = re.sub(r"^static ", "", found[0], flags=re.M) + "\n" + helpers

    classes = {name.lower() for name in re.findall(r"\bv\d+::(\w+)", helpers + user)}
    includes += [name for name in INCLUDE.findall(library) if re.sub(r'.*/op/|\.hpp"|_', "", name) in classes]
    needed = {name for name in [*includes, *USUAL] if not name.startswith('"support/')}
    lines = "".join(f"#include {name}\n" for name in sorted(needed, key=lambda name: (name[0] != "<", name)))
    code = f"namespace {{\n\nusing ov::frontend::NodeContext;\n\n{helpers}{body.strip()}\n\n}}  // namespace"
    return Ported(lines, code if helpers or body else "", function)


def _support_headers(includes: list[str]) -> Iterator[str]:
    """Those that define what they offer, each after the ones that it includes. The others register, or declare."""
    for name in includes:
        text = skeleton().get(name.strip('"'), "")
        if text and "#define OPWRIGHT_REGISTER" not in text:
            yield from _support_headers(INCLUDE.findall(text))
            yield text

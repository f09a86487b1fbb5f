"""Requests for a fusion: "fuse x * sigmoid(x) * y", perhaps with a name, as in "... as Gate"."""

import re

from ..tools.spec import OpSpec

REQUEST = re.compile(
    r"\s*(?:(?:please|enable|(?:can|could|would) you|i want to|i need to)[\s,]+)*fuse\b[\s:]*"
    r"(?:(?:the|this)\s+(?:subgraph|pattern|expression|formula|chain)\b[\s:]*)?(.+)",
    re.IGNORECASE | re.DOTALL,
)
AFTERWORDS = re.compile(r"(?i)\s(?:into (?:one|a single|a) (?:custom )?(?:op|operator|kernel|node)|please|for me)\b")
NAMED = re.compile(r"(?s)(.*)\s(?:as|named|called)\s+([A-Za-z_]\w*)", re.ASCII)
FILE = re.compile(r"(?i)\.(onnx|onnxtxt|json|md|markdown|npz|xml|pt2?|pb)\b")
QUOTES = "\"'`“”\N{LEFT SINGLE QUOTATION MARK}\N{RIGHT SINGLE QUOTATION MARK}"


def formula_in(text: str) -> str | None:
    """What follows "fuse", if that is a formula and not a file or the names of ops."""
    found = REQUEST.fullmatch(text)
    if not found or FILE.search(text) or not re.search(r"[-+*/^(=²³\N{MULTIPLICATION SIGN}\N{MIDDLE DOT}]", found[1]):
        return None
    return AFTERWORDS.sub("", found[1]).strip().rstrip(".!?,; ")


def spec_from_formula(request: str) -> OpSpec:
    from ..tools.drafts import formula  # it imports onnx

    named = NAMED.fullmatch(request)
    text, name = named.groups() if named else (request, None)
    return formula.spec_from_formula(text.strip(QUOTES + " ,\r\n"), name)

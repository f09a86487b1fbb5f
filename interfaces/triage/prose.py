"""The ops that an issue asks about in words, when it holds no log that names them."""

import re
from collections.abc import Iterable, Iterator

from ...tools.models.messages import causes
from ..op_names import OpNames
from .cues import cue
from .spellings import QUALIFIED, torch_calls
from .text import Issue

CLAUSE_END = re.compile(r"(?<!\n\d)[.!?;]\s+|(?<![:\n])\n\s*\n|\n(?=#)|,?\s+(?:but|though|although|while|whereas)\s+")
WORD = re.compile(r"(?<![\w./:-])[A-Za-z]\w*(?:-\d+)?(?![\w/-]|\.\w|::)")
TAGS = re.compile(r"^(?:\s*\[[^\]]*\])+")
LIST_ITEM = re.compile(r"^ *(?:[-*]|\d+\.) ", re.MULTILINE)
NOUN = r"(?:op|operat(?:or|ion)|node|layer)s?\b"
NODE_IN_CODE = re.compile(r"""(?:make_node\(\s*(?:op_type\s*=\s*)?["']|op_type:\ "|=\ (?=\w+\ [<(]))([A-Z]\w+)""")
SUBJECT = re.compile(
    r"\s*$|[,(]|\s+(?:is|isn't|gives|returns|produces|fails|ignores|differs|outputs?|with|does|not|and)\b"
)
PRODUCT = re.compile(
    r"(?i)open\w+|tensor(flow|board|rt)\w*|tf\w{0,4}|keras|saved\w+|github|py\w+|paddle\w*|\w+net\w*|\w+(error|failure)"
    r"|[cgn]pu|fe|ir|api|bug|frontend|jax|onnx|lite|the|this|an?|some|new|support|unsupported|missing|custom"
)


def named_ops(issue: Issue, source: str | None, names: OpNames) -> list[str]:
    """The title says what the issue is about. Failing that, take the first of ever weaker signs."""

    def named(clauses: Iterable[str]) -> list[str]:
        return causes(op for clause in clauses for op in _names_in(clause, source, names))

    heading = TAGS.sub("", issue.title)
    title, body = (
        [clause for clause in CLAUSE_END.split(text) if not cue("aside").search(clause)]
        for text in (heading, issue.prose)
    )
    complaints = [clause for clause in body if cue("missing").search(clause) or cue("wrong").search(clause)]
    if ops := named(map(_subject, title)) or named(title):
        return causes([*ops, *named(_subject(clause) for clause in complaints if cue("addition").search(clause))])
    if ops := named(map(_subject, complaints)) or named([heading]) or named(complaints):
        return ops
    about_ops = re.search(rf"\b{NOUN}", heading, re.IGNORECASE)
    if about_ops and (listed := named(clause for clause in body if LIST_ITEM.search(clause))):
        return listed
    # In a script or in passing, only a lone op cannot be a bystander.
    used = causes([*NODE_IN_CODE.findall(issue.code), *QUALIFIED.findall(issue.code), *torch_calls(issue.code)])
    used = used or named(body)
    return used if len(used) == 1 and (about_ops or cue("wrong").search(issue.words)) else []


def _subject(clause: str) -> str:
    """Without what the op is compared to: "Det, like Trace"."""
    return cue("comparison").split(clause)[0]


def _names_in(clause: str, source: str | None, names: OpNames) -> list[str]:
    spelt_out = QUALIFIED.findall(clause)
    if source == "pytorch":
        functions = re.findall(rf"`([a-z]\w+)`\ {NOUN}|{NOUN}\ `([a-z]\w+)`|\ for\ ([a-z]\w+)\ {NOUN}", clause)
        return spelt_out or torch_calls(clause) or [f"aten::{''.join(groups)}" for groups in functions]
    words = list(_bare_names(clause, source, names))
    sure = [op for op, is_sure in words if is_sure]
    return [*spelt_out, *sure] or [op for op, _ in words] or (torch_calls(clause) if not source else [])


def _bare_names(clause: str, source: str | None, names: OpNames) -> Iterator[tuple[str, bool]]:
    """Each word that may be an op, and whether it surely is one."""
    words = list(WORD.finditer(clause))
    headline = len(words) > 3 and not any(each[0].islower() for each in words)
    for match in words:
        word, (start, end) = match[0], match.span()
        before, after = clause[max(start - 20, 0) : start], clause[end : end + 20]
        inside = match is not words[0] and not headline and not before.endswith(": ")
        marked = (before.endswith("`") and after.startswith("`")) or re.match(rf"(?i)\ {NOUN}", after) or "-" in word
        if source not in ("onnx", None):  # triage needs no extra, so it has no list of this framework's ops
            camel = re.match(r"[A-Z]\w*[a-z]\w*[A-Z]", word)
            everyday = cue("everyday").fullmatch(word) and not inside
            if word[0].isupper() and not PRODUCT.fullmatch(word) and (camel or (marked and not everyday)):
                yield word, True
        elif len(found := names.find(word)) == 1:
            exact = found[0].rpartition(".")[2] == word.partition("-")[0]
            if not cue("everyday").fullmatch(word):
                yield found[0], exact or bool(marked)
            elif exact and (marked or inside):
                yield found[0], True
            elif exact and SUBJECT.match(after) and word not in ("Where", "If", "Not"):
                yield found[0], False

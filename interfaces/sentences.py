"""Pick the ops out of a sentence, without a model.

Add, And, Where, Size and Max are both words and ops, so a word's place decides. One that stands where an op belongs
must be an op, and one that is unclear is refused: nothing is guessed, and no misspelt op is passed over.
"""

from collections.abc import Sequence
from enum import Enum, auto

from ..tools.errors import RequestError
from .op_names import OTHER_FRAMEWORKS, SOURCES, OpNames


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


VERBS = _words("enable implement support build rebuild fix repair do make try need needs want uses")
NOUNS = _words("op ops operator operators operation operations")
JOINERS = _words(", and or & + plus then also")
NEGATIONS = _words("not no don't dont never without except excluding skip")
GRAMMAR = _words("add and or not if where")  # ops that English needs for itself
ARTICLES = _words("a an the both these onnx missing unsupported custom new just only please now about")
PROSE = _words(
    """again anyway are as at be because but by can can't convert converted converts could cpu doesn't does enabled
    fail failed fails for from get gpu has have hello hey hi how i i'd i'm in into is isn't it it's let's like me
    model models my next ok okay on opset openvino our ov plugin possible run runs same says should so supported test
    thank thanks that them this to too us verify we well what when which will with work working works would yes you"""
)


class Role(Enum):
    START = auto()
    VERB = auto()
    NOUN = auto()
    JOINER = auto()
    NEGATION = auto()
    OP = auto()
    PROSE = auto()


def source_in(words: Sequence[str]) -> str | None:
    """The framework that the words name: "enable lgamma from PyTorch"."""
    return next((SOURCES[word.lower()] for word in words if word.lower() in SOURCES), None)


def ops_in(words: Sequence[str], names: OpNames) -> list[str]:
    """The ops that the words name, in order. A comma is a word."""
    words = [word for word in words if word.lower() not in {*ARTICLES, *SOURCES} or names.find(word)]
    ops, role = [], Role.START
    for index, word in enumerate(words):
        before, role = role, _role(word, role, words[index + 1 :], names)
        if before is Role.NEGATION and role in (Role.OP, Role.VERB, Role.NOUN):
            raise RequestError(f"I cannot act on '{words[index - 1]} {word}'. Name only the ops that you want.")
        if role is Role.OP:
            ops.append(names.resolve(word))
    return ops


def _role(word: str, before: Role, rest: Sequence[str], names: OpNames) -> Role:
    lower, following = word.lower(), rest[0].lower() if rest else ","
    if lower in GRAMMAR:
        return _grammar_role(word, before, rest, names)
    found = names.find(word)
    if found and word != lower:
        return Role.OP
    for vocabulary, role in (
        (VERBS, Role.VERB),
        (NOUNS, Role.NOUN),
        (JOINERS, Role.JOINER),
        (NEGATIONS, Role.NEGATION),
    ):
        if lower in vocabulary:
            return role
    if lower == "for" and before is Role.VERB:  # "support for X"
        return Role.VERB
    if lower in PROSE or word.replace(".", "").isdigit():
        return Role.PROSE
    placed = before is not Role.PROSE or following in NOUNS
    if placed or not (word.isalpha() and word == lower) or OTHER_FRAMEWORKS.match(word):
        return Role.OP
    if found:
        raise _unclear(word, found[0])
    return Role.OP if names.similar(word, cutoff=0.75) else Role.PROSE


def _grammar_role(word: str, before: Role, rest: Sequence[str], names: OpNames) -> Role:
    lower, following = word.lower(), rest[0].lower() if rest else ","
    ends_item = following in JOINERS or following in ("in", "on", "to", "too")
    if word.istitle() and before is not Role.START:
        return Role.OP
    if lower == "add":
        leads = not ends_item and before not in (Role.VERB, Role.NOUN, Role.OP) and following not in ("is", "fails")
        return Role.VERB if leads or [w.lower() for w in rest[:2]] == ["support", "for"] else Role.OP
    if lower in JOINERS and before is Role.OP and rest:
        return Role.JOINER
    if before is not Role.PROSE and (ends_item or following in NOUNS):
        return Role.OP
    if lower in JOINERS:
        return Role.JOINER
    if lower in NEGATIONS:
        return Role.NEGATION
    if before in (Role.VERB, Role.NOUN, Role.OP) and names.find(following):
        raise _unclear(word, names.resolve(word))
    return Role.PROSE


def _unclear(word: str, op: str) -> RequestError:
    return RequestError(f"Is '{word}' the op {op}? If so, write it as {op}; if not, leave it out.")

"""What can be checked about a skill with no model."""

import difflib
import re
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token
from pydantic import BaseModel
from skills_ref import ParseError
from skills_ref.parser import parse_frontmatter
from skills_ref.validator import validate_metadata

from ..agents.skills import load_skill, page_tool
from ..tools.errors import Blocked, RequestError
from ..tools.targets.extension.layout import skeleton
from ..tools.toolbox import file_tools, stage_tools
from ..tools.workspace.build import CORES, openvino_dir
from ..tools.workspace.files import Files
from .fragments import COMPILERS

MAIN_TOKENS, PAGE_TOKENS = 2000, 3000  # SKILL.md is sent with every model call; a page only once it is asked for
CHARACTERS_PER_TOKEN = 4
FRAGMENT_LINES = 60  # a longer one is a template


class Check(BaseModel):
    skill: str
    name: str
    faults: list[str] = []
    skipped: str | None = None  # why this machine cannot tell


def check_skills(root: Path, but: Collection[str] = ()) -> list[Check]:
    folders = [folder for folder in sorted(root.glob("[!._]*/")) if folder.name not in but]
    return [_run(name, folder) for folder in folders for name in CHECKS]


def _run(name: str, folder: Path) -> Check:
    check = Check(skill=folder.name, name=name)
    try:
        for fault in CHECKS[name](folder):
            check.faults.append(fault)
    except Blocked as cause:
        check.skipped = str(cause)
    return check


def _format(folder: Path) -> Iterator[str]:
    try:
        load_skill(folder.name, folder.parent)
        yield from validate_metadata(parse_frontmatter(_pages(folder)["SKILL.md"])[0], folder)
    except (RequestError, ParseError, UnicodeDecodeError) as error:
        yield str(error)


def _size(folder: Path) -> Iterator[str]:
    for page, text in _pages(folder).items():
        tokens, budget = len(text) // CHARACTERS_PER_TOKEN, MAIN_TOKENS if page == "SKILL.md" else PAGE_TOKENS
        if tokens > budget:
            yield f"{page} has about {tokens} tokens, and its budget is {budget}"


def _instructions_only(folder: Path) -> Iterator[str]:
    for path in sorted(folder.rglob("[!.]*")):
        if path.is_file() and path.suffix != ".md":
            yield f"{path.relative_to(folder)} is not a Markdown page"
    for place, block in _fences(folder):
        if block.content.startswith("#!") or block.content.count("\n") > FRAGMENT_LINES:
            yield f"{place} is a script, or a template of over {FRAGMENT_LINES} lines"


def _names(folder: Path) -> Iterator[str]:
    pages, linked = _pages(folder), {(folder / "SKILL.md").resolve()}
    for page, text in pages.items():
        inline = [child for token in MarkdownIt().parse(text) for child in token.children or ()]
        for token, following in zip(inline, [*inline[1:], None], strict=False):
            if token.type == "link_open" and not (link := urlsplit(str(token.attrs["href"]))).scheme and link.path:
                linked.add(target := ((folder / page).parent / unquote(link.path)).resolve())
                if not target.exists():
                    yield f"{page} links to {link.path}, which does not exist"
            elif token.type == "code_inline":
                if _is_absent_file(token.content):
                    yield f"{page} names the file {token.content}, which does not exist"
                elif _is_absent_tool(token.content, following.content if following else ""):
                    yield f"{page} names the tool {token.content}, which does not exist"
    yield from (f"no page links to {page}" for page in pages if (folder / page).resolve() not in linked)


def _fragments(folder: Path) -> Iterator[str]:
    with ThreadPoolExecutor(min(CORES, 4)) as pool:
        compiling = [
            (place, pool.submit(compiler, block.content))
            for place, block in _fences(folder)
            if (compiler := COMPILERS.get(block.info.strip().lower()))
        ]
    # One that this machine cannot check comes last, so that it hides no other's fault.
    for place, compiled in sorted(compiling, key=lambda each: each[1].exception() is not None):
        if errors := compiled.result():
            yield f"{place} does not compile: {errors[:1000]}"


def _is_absent_file(name: str) -> bool:
    """Only a workspace's files and the wheel's headers can be looked up, and no pattern such as `<op>.hpp`."""
    if re.fullmatch(r"support/[a-z0-9_./]+", name):
        return name not in skeleton()
    header = re.fullmatch(r"(?:include/)?(openvino/[a-z0-9_/]+(?:\.hpp|/))", name)
    return bool(header and not (openvino_dir() / "include" / header[1]).exists())


def _is_absent_tool(name: str, text_after: str) -> bool:
    """A name is meant as a tool if the text says so, or if it is spelled much as one is."""
    tools = _tool_names()
    if name in tools or not re.fullmatch(r"[a-z]+(_[a-z]+)*", name):
        return False
    words = {word for tool in tools for word in tool.split("_")}
    alike = "_" in name and (set(name.split("_")) <= words or difflib.get_close_matches(name, tools, cutoff=0.9))
    return bool(alike or re.match(r"\s+tool\b", text_after))


@cache
def _tool_names() -> list[str]:
    tools = [*file_tools(Files(Path(), ())), *stage_tools(draft=str, build=str, run_tests=str, gate=str), page_tool([])]
    return ["finish", *(tool.name for tool in tools)]


def _pages(folder: Path) -> dict[str, str]:
    paths = sorted(folder.rglob("*.md"))
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8-sig", errors="replace") for path in paths}


def _fences(folder: Path) -> Iterator[tuple[str, Token]]:
    for page, text in _pages(folder).items():
        for token in MarkdownIt().parse(text):
            if token.type == "fence" and token.map:
                yield f"the fragment at {page}:{token.map[0] + 1}", token


CHECKS: dict[str, Callable[[Path], Iterator[str]]] = {
    "format": _format,
    "size": _size,
    "instructions only": _instructions_only,
    "names": _names,
    "fragments": _fragments,
}

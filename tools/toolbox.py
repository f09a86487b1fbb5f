"""What a model may call. A tool's docstring is its description; an exception's message goes back to the model."""

from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from itertools import islice
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool, tool

from .errors import Blocked
from .logs import errors_in
from .workspace.files import FileError, Files

MAX_LINES = 400  # of one read or listing
MAX_CHARACTERS = 20_000
MAX_MATCHES = 50


def file_tools(files: Files) -> list[BaseTool]:
    @tool
    def list_files(path: str = ".") -> str:
        """List the files under a folder. A large tree is listed one level deep."""
        names = list(islice(files.walk(path), MAX_LINES // 4 + 1))
        if len(names) > MAX_LINES // 4:
            names = files.entries(path)
        mounts = [f"{prefix}/ (read-only)" for prefix in files.mounts] if path in ("", ".", "./") else []
        return _capped(mounts + names, MAX_LINES, "list a subfolder") or "The folder is empty."

    @tool
    def read_file(path: str, start_line: int = 1, end_line: int | None = None) -> str:
        """Read a text file, or a range of its lines (counted from 1, both ends included)."""
        lines = _lines(files.read(path))
        if not lines:
            return f"{path} is empty."
        first = max(start_line, 1)
        wanted = lines[first - 1 : end_line if end_line and end_line > 0 else None]
        if not wanted:
            raise FileError(f"That range is empty: {path} has {len(lines)} lines.")
        shown = _lines("\n".join(wanted[:MAX_LINES])[: MAX_CHARACTERS + 1] + "\n")
        if len("\n".join(shown)) > MAX_CHARACTERS:
            shown = shown[:-1] or [f"{shown[0]} [the rest of this line is cut]"]
        span = f"[lines {first}-{first + len(shown) - 1} of {len(lines)}]\n" if len(shown) < len(lines) else ""
        return span + "\n".join(shown)

    @tool
    def search(text: str, path: str = ".") -> str:
        """Find the lines that contain `text`, in a file or under a folder. Plain text, not a regex; ignores case."""
        if not text.strip():
            raise FileError("Give some text to search for.")
        others = "".join(f" To search {prefix}/, give it as the path." for prefix in files.mounts if path == ".")
        found = _capped(_matches(files, path, text.lower()), MAX_MATCHES, "narrow the text or the path")
        return found or f"No line under {path} contains that exact text.{others}"

    @tool
    def write_file(path: str, content: str) -> str:
        """Create a file, or replace all of it."""
        files.write(path, content)
        return f"Wrote {path} ({len(_lines(content))} lines)."

    @tool
    def edit_file(path: str, old: str, new: str) -> str:
        """Replace the text `old`, which must occur exactly once in the file, with `new`."""
        files.check_writable(path)
        text = files.read(path)
        if not old or old == new:
            raise FileError("`old` must not be empty, and `new` must differ from it.")
        start = text.find(old)
        if start < 0:
            raise FileError(f"`old` does not occur in {path}. {_near_miss(text, old)}")
        line = text.count("\n", 0, start) + 1
        if (again := text.find(old, start + 1)) >= 0:
            other = text.count("\n", 0, again) + 1
            raise FileError(f"`old` occurs more than once in {path} (lines {line} and {other}). Add lines around it.")
        files.write(path, text.replace(old, new))
        return f"Edited {path} at line {line}."

    return [list_files, read_file, search, write_file, edit_file]


def stage_tools(
    *, draft: Callable[[], str] | None, build: Callable[[], str], run_tests: Callable[[], str], gate: Callable[[], str]
) -> list[BaseTool]:
    actions = [
        ("draft", draft, "Generate this stage's files from the op's definition. It overwrites your edits to them."),
        ("build", build, "Compile the workspace, and return the errors."),
        ("run_tests", run_tests, "Build, run the op's own tests, and return the failures."),
    ]
    return [_action(name, run, description) for name, run, description in actions if run] + [gate_tool(gate)]


def or_why_not(measure: Callable[..., str]) -> Callable[..., str]:
    """A measurement that this machine cannot take must not end the stage."""

    @wraps(measure)
    def attempt(*args: Any, **kwargs: Any) -> str:
        try:
            return measure(*args, **kwargs)
        except Blocked as cause:
            return f"It was not measured: {cause}."

    return attempt


def speed_tools(*, benchmark: Callable[[], str], profile: Callable[[], str]) -> list[BaseTool]:
    benchmark, profile = or_why_not(benchmark), or_why_not(profile)
    return [
        _action("benchmark", benchmark, "Build, and time the kernel on large inputs beside a copy of as many bytes."),
        _action("profile", profile, "The benchmark, and which loops are vectorised and which maths calls are not."),
    ]


def candidate_tool(offer: Callable[[], str]) -> BaseTool:
    return _action("try_kernel", offer, "Keep the kernel if it is right and faster, or else put the best one back.")


def gate_tool(gate: Callable[[], str]) -> BaseTool:
    return _action(
        "ask_gate", gate, "Build, compare this stage with the framework's reference, and return the findings."
    )


def _action(name: str, run: Callable[[], str], description: str) -> BaseTool:
    return StructuredTool.from_function(lambda: errors_in(run()), name=name, description=description)


def _lines(text: str) -> list[str]:
    """Lines as a compiler counts them: `splitlines` also breaks at form feeds and more."""
    return text.removesuffix("\n").split("\n") if text else []


def _capped(lines: Iterable[str], limit: int, advice: str) -> str:
    shown = list(islice(lines, limit + 1))
    return "\n".join(shown if len(shown) <= limit else [*shown[:limit], f"[there are more: {advice}]"])


def _matches(files: Files, path: str, text: str) -> Iterator[str]:
    for name in files.walk(path):
        try:
            lines = _lines(files.read(name))
        except FileError:  # binary or huge
            continue
        yield from (f"{name}:{n}: {line.strip()[:200]}" for n, line in enumerate(lines, 1) if text in line.lower())


def _near_miss(text: str, old: str) -> str:
    """The place that `old` probably meant: a formatter often changes the spaces under a model."""
    lines = _lines(text)
    squeezed = ["".join(line.split()) for line in lines]
    wanted = _lines(old)[:20]
    for offset, line in enumerate(wanted):
        part = "".join(line.split())
        hits = [i for i, each in enumerate(squeezed) if part in each] if part else []
        if len(hits) == 1:
            first = max(hits[0] - offset, 0)
            excerpt = "\n".join(lines[first : first + len(wanted) + 1])[:2000]
            return f"Spaces must match too. The closest text, from line {first + 1}:\n{excerpt}"
    return "Read the file again, and copy the text exactly."

"""Compile a branch's new sources, without linking, against the tree's headers and then the wheel's."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from ...errors import Blocked
from ...logs import errors_in
from ...report import Check
from ...workspace import build, sandbox
from ...workspace.cache import write_if_changed
from ..checkout.tree import Tree

NAME = "compiled against the wheel's headers"
SHARED = [
    *(f"src/core/{each}" for each in ("include", "dev_api", "reference/include", "shape_inference/include")),
    *(f"src/common/{each}/include" for each in ("itt", "conditional_compilation", "util", "transformations")),
    *(f"src/frontends/{each}/include" for each in ("common", "common_translators")),
    *(f"src/inference/{each}" for each in ("include", "dev_api")),
    "src/tests/test_utils/common_test_utils/include",
]


def checks(tree: Tree, base: Tree, sources: Sequence[str]) -> list[Check]:
    """A source that needs a header from elsewhere, such as oneDNN's or a generated one, is reported as not compiled."""
    new = [path for path in sources if not base.exists(path)]
    # Headers that are on disk are named too, so that a change to one is not answered from the cache.
    texts = tuple(sorted({**{path: tree.read(path) for path in new}, **tree.edits}.items()))
    compiled, lacking, failures = [], [], []
    try:
        for source in [path for path in new if path.endswith(".cpp")]:
            headers = tuple((path, text) for path, text in texts if path == source or path.endswith((".h", ".hpp")))
            output = _compile(tree.root, source, headers)
            missing = re.search(r"fatal error: '?([\w./-]+)'?(?:: No such file| file not found)", output)
            own = {PurePosixPath(path).name for path in new} & set(re.findall(r"([\w.-]+):\d+:\d+:", _blamed(output)))
            if not output:
                compiled.append(source)
            elif own and not missing:
                failures.append(errors_in(output))
            else:
                lacking.append(
                    f"{source} ({f'no {missing[1]}' if missing else 'the headers that it includes do not compile'})"
                )
    except Blocked as cause:
        return [Check(name=NAME, result="blocked", detail=str(cause))]
    if failures:
        return [Check(name=NAME, result="failed", detail="\n".join(failures))]
    passed = Check(name=NAME, result="passed", detail=", ".join(compiled))
    blocked = Check(name="compiling its other sources", result="blocked", detail="; ".join(lacking))
    return [check for check in (passed, blocked) if check.detail]


def _blamed(output: str) -> str:
    """The lines that place an error, also one inside a template or a macro."""
    return "\n".join(line for line in output.splitlines() if re.search(r"error:|required from|in expansion of", line))


@cache
def _compile(root: Path, source: str, files: tuple[tuple[str, str], ...]) -> str:
    """The compiler's errors."""
    build.compiler()
    with TemporaryDirectory(prefix="opwright-") as folder:
        for path, text in files:
            write_if_changed(Path(folder, path), text.encode(errors="surrogateescape"))
        folders = [Path(top, each) for each in _folders(source) for top in (folder, root)]
        includes = [f"-I{each}" for each in folders if each.is_dir()]
        wheel = ["-isystem", str(build.openvino_dir() / "include")]
        command = [build.cxx(), *build.FLAGS, "-fsyntax-only", *includes, *wheel, source]
        outcome = sandbox.run(command, sandbox.Policy(Path(folder), (root,), seconds=300))
    return "" if outcome.ok else outcome.stopped or outcome.output.replace(f"{folder}/", "").replace(f"{root}/", "")


def _folders(source: str) -> Iterator[str]:
    """Its own component's first: several have an itt.hpp or a utils.hpp."""
    for folder in PurePosixPath(source).parents[:-2]:
        yield from (str(folder / each) for each in ("", "include", "src"))
    yield from SHARED

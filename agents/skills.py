"""Skills in the Agent Skills format: a folder with SKILL.md, and further pages that are loaded on demand."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml
from langchain_core.tools import BaseTool, tool

from ..tools.errors import RequestError

SKILLS = Path(__file__).parent.parent / "skills"


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    pages: Mapping[str, Path]  # by their path in the skill's folder, as SKILL.md links to them


def load_skill(name: str, root: Path = SKILLS) -> Skill:
    known = sorted(path.parent.name for path in root.glob("*/SKILL.md"))
    if name not in known:
        raise RequestError(f"There is no skill {name!r} in {root}. It holds: {', '.join(known) or 'none'}.")
    folder = (root / name).resolve()
    main = folder / "SKILL.md"
    parts = re.fullmatch(r"---\n(.*?)\n---(?:\n|\Z)(.*)", main.read_text(encoding="utf-8-sig"), re.DOTALL)
    try:
        header = yaml.safe_load(parts[1]) if parts else None
    except yaml.YAMLError as error:
        raise RequestError(f"The front matter of {main} is not YAML: {error}") from None
    if not (parts and isinstance(header, dict) and header.get("name") == name and header.get("description")):
        raise RequestError(f"{main} must start with front matter that has `name: {name}` and a `description`.")
    pages = [path for path in sorted(folder.rglob("*.md")) if path != main and path.resolve() == path]
    return Skill(
        name=name,
        description=str(header["description"]).strip(),
        body=parts[2].strip(),
        pages={path.relative_to(folder).as_posix(): path for path in pages},
    )


def load_skills(names: Sequence[str], root: Path | None) -> list[Skill]:
    """`root` holds skills to use in place of opwright's own. One that it lacks is left out."""
    return [load_skill(name, root or SKILLS) for name in names if ((root or SKILLS) / name).is_dir()]


def page_tool(skills: Sequence[Skill]) -> BaseTool:
    pages = {f"{skill.name}/{page}": path for skill in skills for page, path in skill.pages.items()}
    listing = ", ".join(pages) or "none"

    @tool(description=f"Read a further page of a skill. The pages: {listing}.")
    def read_skill_page(page: str) -> str:
        # A skill links to its pages without its own name, so any unambiguous ending will do.
        ending = "/" + page.removeprefix("./").removesuffix(".md") + ".md"
        found = [path for name, path in pages.items() if f"/{name}".endswith(ending)]
        if len(found) != 1:
            raise LookupError(f"{page!r} does not name one page. The pages: {listing}.")
        return found[0].read_text(encoding="utf-8")

    return read_skill_page

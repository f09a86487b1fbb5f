"""An issue as a maintainer sees it: its title, its prose and its blocks of code, without what is hidden."""

import re
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

from ...tools.errors import RequestError
from ...tools.models.messages import plain
from .cues import cue

MAX_BYTES = 2_000_000  # a whole log may come with it
HIDDEN = re.compile(r"(?<!`)<!--.*?(?:-->|\Z)", re.DOTALL)
LINK_DEFINITION = re.compile(r"^ {0,3}\[[^\]\n]+\]: *(?:#|<>).*", re.MULTILINE)  # Markdown's other way to hide a remark
FORM_FRAMEWORK = re.compile(r"^\W{0,20}Framework\b[ *]*(?::|=>|\n)\s*(.+)", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class Issue:
    title: str
    prose: str
    code: str

    @classmethod
    def parse(cls, text: str) -> "Issue":
        """The first line is the title."""
        if len(text.encode(errors="replace")) > MAX_BYTES:
            raise RequestError(
                f"The issue is larger than {MAX_BYTES:,} bytes. Keep the end of its log, where the error is."
            )
        title, _, body = plain(text).strip().partition("\n")
        if not title:
            raise RequestError("The issue is empty. Its first line is the title, and the rest is the body.")
        lines = body.split("\n")
        blocks = [token for token in MarkdownIt().disable("inline").parse(body) if token.type == "fence" and token.map]
        for block in blocks:
            start, end = block.map or (0, 0)
            lines[start:end] = [""] * (end - start)
        paragraphs = re.split(r"\n\s*\n", LINK_DEFINITION.sub("", HIDDEN.sub("", "\n".join(lines))))
        prose = "\n\n".join(each for each in paragraphs if not cue("instruction").search(" ".join(each.split())))
        return cls(title.lstrip("# "), prose, "\n".join(f"{block.info}\n{block.content}" for block in blocks))

    @classmethod
    def read(cls, path: Path) -> "Issue":
        try:
            with path.open("rb") as file:
                data = file.read(MAX_BYTES + 4)
        except OSError as error:
            raise RequestError(f"{path} cannot be read: {error.strerror}.") from None
        if b"\0" in data:
            raise RequestError(f"{path} is not UTF-8 text. Save it as UTF-8.")
        return cls.parse(data.decode(errors="replace"))

    @property
    def words(self) -> str:
        return f"{self.title}\n\n{self.prose}"

    @property
    def whole(self) -> str:
        return f"{self.words}\n\n{self.code}"

    @property
    def stated_framework(self) -> str:
        """The answer in a bug form's Framework field."""
        return match[1] if (match := FORM_FRAMEWORK.search(self.prose)) else ""

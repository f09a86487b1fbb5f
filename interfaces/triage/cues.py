"""The patterns of cues.toml, compiled."""

import re
import tomllib
from pathlib import Path

from ...tools.models.messages import phrase

_TABLE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def cue(name: str) -> re.Pattern[str]:
    return phrase(_TABLE[name])


def mentioned(text: str) -> list[str]:
    """The frameworks that `text` speaks of."""
    return [name for name, pattern in _TABLE["mention"].items() if phrase(pattern).search(text)]

"""The manual's text for each finding code and fix kind, read from beside its rule."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from playbooks.phrasing import template_of

ROOT = Path(__file__).parents[2]
KINDS_FILE = ROOT / "playbooks" / "fixes" / "kinds.toml"
# A comment, not a block: every block is rendered for every finding.
_COMMENT = re.compile(r"\{# manual:(.*?)#\}", re.DOTALL)


class Undescribed(Exception):
    """Says what to add, and where."""


@dataclass(frozen=True)
class FixDescription:
    does: str
    never: str


def template_path(code: str) -> str:
    return f"playbooks/{template_of(code)}"


def of_code(code: str) -> str:
    path = ROOT / template_path(code)
    comment = _COMMENT.match(path.read_text(encoding="utf-8")) if path.exists() else None
    if not comment or not comment[1].strip():
        raise Undescribed(f"{code} has no description: begin {template_path(code)} with {{# manual: ... #}}")
    return _one_line(comment[1])


def of_kind(kind: str) -> FixDescription:
    entry = described_kinds().get(kind, {})
    if not entry.get("does", "").strip():
        raise Undescribed(f'{kind} has no description: add ["{kind}"] with `does` to {KINDS_FILE.relative_to(ROOT)}')
    return FixDescription(_one_line(entry["does"]), _one_line(entry.get("never", "")))


def described_kinds() -> dict[str, dict[str, str]]:
    return tomllib.loads(KINDS_FILE.read_text(encoding="utf-8"))


def _one_line(text: str) -> str:
    return " ".join(text.split())

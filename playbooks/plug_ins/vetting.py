"""From whatever a plug-in returned to findings that every front can show."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import islice

from playbooks.judge.registry import CODES
from playbooks.model import Ref
from playbooks.model.report import Finding, Role
from playbooks.model.secrets import redact
from playbooks.plug_ins import offered

MOST_FINDINGS = 20
LONGEST_TEXT = 1000
_CODE = re.compile(r"([a-z][a-z0-9-]{0,39})\.[a-z0-9][a-z0-9-]{0,59}")
# Whole prefixes, so that a later built-in code can't clash with a plug-in's.
_OUR_PREFIXES = {code.partition(".")[0] for code in CODES}
_ROLES = {offered.Effect.HOLDS: Role.HOLDS, offered.Effect.WAITS: Role.WAITS, offered.Effect.NOTE: Role.NOTE}


class Unfit(Exception):
    """A plug-in broke its contract. The message says how."""


def vetted(returned: object, subject: Ref) -> list[Finding]:
    if not isinstance(returned, Iterable) or isinstance(returned, str | bytes):
        raise Unfit(f"it returned {type(returned).__name__}, not a list of findings")
    found = list(islice(returned, MOST_FINDINGS + 1))
    if len(found) > MOST_FINDINGS:
        raise Unfit(f"it returned more than {MOST_FINDINGS} findings")
    return [_finding(each, subject) for each in found]


def one_line(text: str, longest: int = LONGEST_TEXT) -> str:
    """Redacted before it is cut, since half a secret is no longer recognized."""
    line = " ".join(redact(text[: longest + 2000]).encode(errors="replace").decode().split())
    return line if len(line) <= longest else f"{line[: longest - 1]}…"


def _finding(given: object, subject: Ref) -> Finding:
    if not isinstance(given, offered.Finding):
        raise Unfit(f"it returned {type(given).__name__} in place of a Finding")
    code = _CODE.fullmatch(given.code) if isinstance(given.code, str) else None
    if code is None:
        raise Unfit(f"its code {given.code!r} is not like acme.frozen")
    if code[1] in _OUR_PREFIXES:
        raise Unfit(f"its code {code[0]} has a built-in prefix")
    if not isinstance(given.effect, str) or given.effect not in _ROLES:
        raise Unfit(f"the effect of {code[0]} is not holds, waits or note")
    if not isinstance(given.advice, tuple | list):
        raise Unfit(f"the advice of {code[0]} is not a tuple of sentences")
    texts = (given.headline or given.summary, given.summary, *given.advice)
    if not all(isinstance(each, str) and each.strip() for each in texts):
        raise Unfit(f"{code[0]} has a headline, summary or advice that is empty or not text")
    if given.ends_at is not None and not (isinstance(given.ends_at, datetime) and given.ends_at.tzinfo):
        raise Unfit(f"ends_at of {code[0]} is not a datetime with a time zone")
    role, (headline, summary, *advice) = _ROLES[given.effect], map(one_line, texts)
    ends_at = given.ends_at.astimezone(UTC) if given.ends_at and role is Role.WAITS else None
    return Finding(str(code[0]), subject, role, headline, summary, advice=tuple(advice), ends_at=ends_at)

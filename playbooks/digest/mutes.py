"""Holds that someone knows of: muted for a while, or marked as intended."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from msgspec import Struct

from playbooks.digest.extent import Extent, Marked, marked_object
from playbooks.judge.registry import CODES
from playbooks.model import Ref, kinds, or_empty
from playbooks.model.report import Finding

INTENDED = "scalewhy/intended"
MUTE_VERSION = 1
_CODE = rf"(?:{'|'.join(sorted({code.partition('.')[0] for code in CODES}))})\.[a-z][a-z-]*"
_CODES_FIRST = re.compile(rf"({_CODE}(?:[ ,]+{_CODE})*)\s*(?:[: ]\s*(.*))?", re.DOTALL)
_MARKABLE = (kinds.POD, kinds.BUDGET, kinds.NODE)


class Mute(Struct, frozen=True, kw_only=True):
    version: int = MUTE_VERSION
    target: Ref
    code: str = ""  # empty: every finding
    by: str
    until: datetime
    reason: str = ""


@dataclass(frozen=True)
class Intent:
    on: Ref
    reason: str


def mute_of(extent: Extent, finding: Finding | None, mutes: Sequence[Mute]) -> Mute | None:
    """Without a finding, only one that covers the whole target."""
    mutes = [each for each in mutes if each.until > extent.world.now and each.code in ("", finding and finding.code)]
    covering = {extent.target, finding and finding.subject, *(each.ref for each in extent.objects)} if mutes else ()
    return next((each for each in mutes if each.target in covering), None)


def intent_of(extent: Extent, finding: Finding) -> Intent | None:
    for each in (*extent.objects, *_subject(extent, finding.subject)):
        if (reason := reason_in(each.annotations.get(INTENDED, "false"), finding.code)) is not None:
            return Intent(each.ref, reason)
    return None


def reason_in(mark: str, code: str) -> str | None:
    """A mark is a reason, perhaps after the codes that it is limited to. None if it doesn't cover this code."""
    limited = _CODES_FIRST.fullmatch(mark := mark.strip())
    codes, reason = (re.split("[ ,]+", limited[1]), limited[2] or "") if limited else ([code], mark)
    if code not in codes or mark.lower() in ("false", "no"):
        return None
    return "" if reason.lower() in ("true", "yes") else reason


def _subject(extent: Extent, subject: Ref) -> Iterator[Marked]:
    if subject != extent.target and (kind := kinds.KINDS.get(subject.kind)) in _MARKABLE and kind:
        found = or_empty(extent.world.source.list(kind, subject.namespace, name=subject.name))
        yield from (marked_object(extent.world, each) for each in found)

"""Weighing findings into a verdict."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from playbooks.model.report import Finding, Role, Verdict

_VERDICTS = {Role.HOLDS: Verdict.HELD, Role.UNCLEAR: Verdict.UNKNOWN, Role.WAITS: Verdict.WAITING}


def verdict_of(first: Finding) -> Verdict:
    return _VERDICTS.get(first.role, Verdict.FINE)


def end_of_wait(findings: Sequence[Finding]) -> datetime | None:
    ends = [each.ends_at for each in findings if each.role is Role.WAITS]
    return max(filter(None, ends), default=None) if all(ends) else None


def with_useful_fixes(findings: Iterable[Finding]) -> list[Finding]:
    """Each fix once; and none for what merely explains the size, while something else holds it."""
    kept: list[Finding] = []
    for each in findings:
        offered = [fix.request for earlier in kept for fix in earlier.fixes]
        is_beside_the_point = each.role is Role.EXPLAINS and any(earlier.role < Role.EXPLAINS for earlier in kept)
        fixes = () if is_beside_the_point else tuple(fix for fix in each.fixes if fix.request not in offered)
        kept.append(replace(each, fixes=fixes))
    return kept

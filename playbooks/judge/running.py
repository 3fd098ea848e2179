"""Runs the rules of a scope, and lets their findings supersede each other."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from playbooks.judge.findings import finding
from playbooks.judge.registry import RULES, checks_in_order, codes_of
from playbooks.model.report import Finding, Role
from playbooks.rules.declaration import Supersedes
from playbooks.rules.scopes import Scope

V = TypeVar("V")


def run(scope: Scope[V], view: V, before: Sequence[Finding] = ()) -> list[Finding]:
    """Gives the findings from `before` and the new ones. Those from before may supersede, or be superseded."""
    found = list(before)
    for check in checks_in_order(scope):
        if not (found and _is_hidden(check.rule.code, found)) and not (check.unless and check.unless(found)):
            found += (finding(check, view, each) for each in check.find(view))
    return with_demotions(found)


def with_demotions(found: Sequence[Finding]) -> list[Finding]:
    """In the order of rank, so that a finding which has become a note demotes no other."""
    found = list(found)
    for at in sorted(range(len(found)), key=lambda at: RULES[found[at].code].rank):
        for how in _supersessions(found[at], hides=False):
            found = [
                each.as_note() if each.code in codes_of(how.whom) and each.role in how.of else each for each in found
            ]
    return found


def as_notes(found: Iterable[Finding]) -> list[Finding]:
    return [each.as_note() for each in found]


def _is_hidden(code: str, found: Sequence[Finding]) -> bool:
    return any(code in codes_of(how.whom) for each in found for how in _supersessions(each, hides=True))


def _supersessions(by: Finding, *, hides: bool) -> list[Supersedes]:
    return [how for how in RULES[by.code].supersedes if how.hides is hides and by.role in how.when]


def unless_needed(found: Sequence[Finding]) -> list[Finding]:
    """Of a node that is needed, nothing else holds it."""
    is_needed = any(each.role is Role.EXPLAINS for each in found)
    return [each.as_note() if is_needed and each.role is not Role.EXPLAINS else each for each in found]

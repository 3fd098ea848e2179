"""From findings to a verdict and a report, for every kind of target."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from playbooks import wording
from playbooks.judge.chain import marked
from playbooks.judge.registry import RULES
from playbooks.model import Ref, World, kinds
from playbooks.model.report import Finding, Link, Report, Role, Timeline, Verdict, end_of_wait
from playbooks.model.unread import Gap

MOST_ALIKE = 3
WORST_FIRST = (Verdict.HELD, Verdict.UNKNOWN, Verdict.WAITING, Verdict.FINE)
_VERDICTS = {Role.HOLDS: Verdict.HELD, Role.UNCLEAR: Verdict.UNKNOWN, Role.WAITS: Verdict.WAITING}


class Answer(NamedTuple):
    verdict: Verdict
    headline: str


def unknown(headline: str) -> Answer:
    return Answer(Verdict.UNKNOWN, headline)


def verdict_of(first: Finding) -> Verdict:
    return _VERDICTS.get(first.role, Verdict.FINE)


def ranked(found: Iterable[Finding]) -> list[Finding]:
    """The most decisive first. Among those with the same role, a plug-in's come after the built-in ones."""
    return sorted(found, key=lambda each: (each.role, RULES[each.code].rank if each.code in RULES else math.inf))


def report(
    world: World,
    target: Ref,
    found: Iterable[Finding],
    otherwise: Answer,
    *,
    doubt: str = "",
    going_by: str = "",
    parts: Iterable[str] = (),
    overview: Sequence[str] = (),
    timeline: Timeline | None = None,
    links: Sequence[Link] = (),
) -> Report:
    """`otherwise` answers where no finding does. A `doubt` turns fine or waiting into unknown.

    `going_by` names what the answer had to assume or estimate, which its headline then says.
    `parts` names the objects that make up the target, such as a workload's nodes or a group's instances.
    """
    ordered = list(_condensed(ranked(found)))
    findings = _with_useful_fixes(each for each in ordered if each.role is not Role.NOTE)
    answer = Answer(verdict_of(findings[0]), findings[0].headline) if findings else otherwise
    if answer.verdict in (Verdict.FINE, Verdict.WAITING) and (doubt := doubt or _undecodable(world, target, parts)):
        answer = unknown(doubt)
    if going_by and answer.verdict is not Verdict.UNKNOWN and not (findings and findings[0].facts.get("said")):
        answer = answer._replace(headline=f"{answer.headline} That is going by {going_by}.")
    return Report(
        target,
        answer.verdict,
        answer.headline,
        end_of_wait(findings) if answer.verdict is Verdict.WAITING else None,
        tuple(findings),
        tuple(each for each in ordered if each.role is Role.NOTE),
        tuple(world.unread),
        overview=tuple(overview),
        timeline=timeline,
        chain=marked(links, findings),
        place=world.place,
    )


def amended(earlier: Report, found: Sequence[Finding]) -> Report:
    """With plug-ins' findings, which can make an answer worse but never better."""
    later = replace(earlier, notes=(*earlier.notes, *(each for each in found if each.role is Role.NOTE)))
    added = ranked(each for each in found if each.role is not Role.NOTE)
    if not added:
        return later
    later = replace(later, findings=tuple(_with_useful_fixes(ranked([*earlier.findings, *added]))))
    verdict, ends_at = verdict_of(added[0]), end_of_wait(added)
    if WORST_FIRST.index(verdict) < WORST_FIRST.index(earlier.verdict):
        ends_at = ends_at if verdict is Verdict.WAITING else None
        return replace(
            later, verdict=verdict, headline=added[0].headline, ends_at=ends_at, chain=marked(later.chain, ())
        )
    if earlier.verdict is Verdict.WAITING:
        return replace(later, ends_at=max(earlier.ends_at, ends_at) if earlier.ends_at and ends_at else None)
    return later


def playbook_report(world: World, target: Ref, found: Sequence[Finding]) -> Report:
    """For a plug-in's own kind of target. What wasn't read must not pass for fine."""
    fine = Answer(Verdict.FINE, f"{target} is fine: its playbook found nothing that holds it.")
    doubt = f"Can't tell what holds {target}: {world.unread[0].source} couldn't be read." if world.unread else ""
    return amended(report(world, target, (), fine, doubt=doubt), found)


def _undecodable(world: World, target: Ref, parts: Iterable[str]) -> str:
    gaps = [each for each in world.unread if each.gap is Gap.UNDECODABLE]
    names = {target.name, target.namespace, *parts} if gaps else set()
    own = next((each for each in gaps if not each.concerns or names.intersection(each.concerns)), None)
    return f"Can't tell what holds {target.path}: {own.reason}." if own else ""


def _with_useful_fixes(findings: Iterable[Finding]) -> list[Finding]:
    """Each fix once; and none for what merely explains the size, while something else holds it."""
    kept: list[Finding] = []
    for each in findings:
        offered = [fix.request for earlier in kept for fix in earlier.fixes]
        is_beside_the_point = each.role is Role.EXPLAINS and any(earlier.role < Role.EXPLAINS for earlier in kept)
        fixes = () if is_beside_the_point else tuple(fix for fix in each.fixes if fix.request not in offered)
        kept.append(replace(each, fixes=fixes))
    return kept


def _condensed(ordered: Sequence[Finding]) -> Iterator[Finding]:
    """Of many findings that are alike, the last that is shown names the rest."""
    for _, same in groupby(ordered, key=lambda each: (each.role, each.code)):
        alike = list(same)
        yield from alike[: MOST_ALIKE - 1]
        are_alike = alike[0].subject.kind != kinds.HPA.name  # an HPA's are each about another metric
        if are_alike and (rest := [each.subject.path for each in alike[MOST_ALIKE:]]):
            last, ends = alike[MOST_ALIKE - 1], [each.ends_at for each in alike[MOST_ALIKE - 1 :]]
            summary = f"{last.summary} Likewise {wording.names(rest)}."
            ends_at = max(filter(None, ends)) if all(ends) else None
            yield replace(last, summary=summary, facts=last.facts | {"likewise": rest}, ends_at=ends_at)
        else:
            yield from alike[MOST_ALIKE - 1 :]

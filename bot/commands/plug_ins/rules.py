"""Lets the installed rules add to built-in answers."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from bot.commands.plug_ins.discovery import installed
from bot.commands.plug_ins.guard import Batch, Failure
from bot.sources.cluster.scoped import ScopedSource
from playbooks.judge.report import amended
from playbooks.model.cluster import Node
from playbooks.model.kinds import Ref
from playbooks.model.report import Finding, Report
from playbooks.model.unread import Gone, Unread
from playbooks.model.world import World
from playbooks.plug_ins.contexts import for_rule, kind_of
from playbooks.plug_ins.offered import Context, Rule
from playbooks.plug_ins.vetting import vetted


class Answered(NamedTuple):
    world: World  # the one that has the report's reads
    report: Report
    node: Node | None = None


def with_rules(answers: Iterable[Answered]) -> list[Report]:
    plug_ins = installed()
    if not plug_ins.rules and not plug_ins.failures:
        return [each.report for each in answers]
    wanted = {kind for rule in plug_ins.rules.values() for kind in rule.kinds}
    reports: list[Report] = []
    gaps: list[list[Unread]] = []
    contexts: dict[int, Context] = {}
    for at, (world, report, node) in enumerate(answers):
        reports.append(report)
        gaps.append([failure.unread for failure in plug_ins.failures])
        if kind_of(report.target) in wanted and may_see(world, report.target):
            known = world.unread
            try:
                contexts[at] = for_rule(world, report, node)
            except Gone as gone:
                gaps[at].append(Failure("rules", str(gone)).unread)
            gaps[at] += world.unread[len(known) :]

    running = []
    for name, rule in plug_ins.rules.items():
        if places := [at for at, context in contexts.items() if context.kind in rule.kinds]:
            calls = [partial(_check, rule, contexts[at], reports[at].target) for at in places]
            running.append((places, Batch(name, calls)))
    found: list[list[Finding]] = [[] for _ in reports]
    for places, batch in running:
        for at, result in zip(places, batch.results(), strict=True):
            if isinstance(result, Failure):
                gaps[at].append(result.unread)
            else:
                found[at] += result
    return list(map(lacking, map(amended, reports, found), gaps))


def may_see(world: World, target: Ref) -> bool:
    """A bare name can lead a confined channel to a node. That answer is refused, but only once it has been made."""
    return not isinstance(world.source, ScopedSource) or world.source.allows(target.namespace)


def lacking(report: Report, gaps: Sequence[Unread]) -> Report:
    return replace(report, unread=(*report.unread, *gaps)) if gaps else report


def _check(rule: Rule, context: Context, subject: Ref) -> list[Finding]:
    return vetted(rule.check(context), subject)

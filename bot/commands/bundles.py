"""An answer's bundle, whichever front asks for it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from bot.commands import questions
from bot.commands.as_json import report_json
from bot.commands.questions import ScanResult
from bot.commands.targets import Target, parse_target
from bot.errors import Problem
from bot.sources.bundle.manifest import Files, Question
from bot.sources.bundle.opening import open_bundle
from bot.sources.bundle.packing import pack
from bot.sources.bundle.recorder import Recorder
from playbooks.model import kinds
from playbooks.model.report import Report
from playbooks.model.unread import Unread
from playbooks.model.world import World


@dataclass(frozen=True)
class Packed:
    files: Files
    caveat: str  # how its report differs from the answer, if it does


def bundle_of(
    recorder: Recorder, world: World, asked: Target, home: str, report: Report, confined_to: Sequence[str] = ()
) -> Packed:
    """It is replayed at once: only now can someone be told that taking secrets out has changed the report."""
    question = Question(
        name=asked.name,
        namespace=asked.namespace,
        home_namespace=home,
        target=str(report.target),
        target_namespace=report.target.namespace,
    )
    files = pack(recorder, world, question, confined_to)
    try:
        replayed = report_json(questions.why(open_bundle(files, "The bundle").world(), asked, home))
    except Problem as problem:
        return Packed(files, f"The bundle doesn't give this answer again: {problem}")
    return Packed(files, _caveat(json.loads(report_json(report)), json.loads(replayed)))


def scan_of_bundle(world: World, question: Question, namespace: str) -> ScanResult:
    """Few answers list every HPA, so this falls back on the namespace of the bundle's target, or on that alone."""
    unlisted = world.source.list(kinds.HPA, namespace)
    if namespace or not isinstance(unlisted, Unread):
        return questions.scan(world, namespace)
    own = question.target_namespace
    if own and not isinstance(world.source.list(kinds.HPA, own), Unread):
        result = questions.scan(world, own)
    else:
        report = questions.why(world, parse_target([question.target], None), question.home_namespace)
        result = ScanResult(f"{report.target}: {report.verdict}.", [report], list(report.unread), world.place)
    rest = Unread("the rest of the cluster", "not in this bundle", unlisted.gap, "other HPAs, nodes and groups")
    return replace(result, gaps=[rest, *result.gaps])


def _caveat(told: dict[str, Any], replayed: dict[str, Any]) -> str:
    differing = [key for key in told if told[key] != replayed[key]]
    return f"Without what may be secret, the bundle's report differs in: {', '.join(differing)}." if differing else ""

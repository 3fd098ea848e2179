"""The two questions, whichever front asks them."""

from collections import Counter
from dataclasses import dataclass
from difflib import get_close_matches

from bot.commands.resolve import place, resolve
from bot.commands.targets import Target
from bot.errors import BadInput, Unreachable
from playbooks import wording
from playbooks.model import kinds
from playbooks.model.report import Report, Verdict
from playbooks.model.world import Unread, World, or_empty
from playbooks.replicas.playbook import explain
from playbooks.situation.chain import TargetGone

_WORST_FIRST = (Verdict.HELD, Verdict.UNKNOWN, Verdict.WAITING, Verdict.FINE)


@dataclass(frozen=True)
class ScanResult:
    headline: str
    reports: list[Report]
    gaps: list[Unread]  # each read that failed, once


def why(world: World, target: Target, home_namespace: str = "default") -> Report:
    ref = resolve(world, target, home_namespace)
    try:
        return explain(world, ref)
    except TargetGone as gone:
        raise (Unreachable if gone.unread else BadInput)(f"{gone}.") from None


def scan(world: World, namespace: str) -> ScanResult:
    """Reports on each HPA, and on each ScaledObject without one: pausing deletes it."""
    hpas = world.hpas(namespace)
    if isinstance(hpas, Unread) and hpas.is_failure:
        raise Unreachable(f"Can't list HPAs: {hpas.reason}.")
    owners = {(hpa.namespace, hpa.scaled_object_name) for hpa in or_empty(hpas)}
    scaled_objects = world.scaled_objects(namespace)
    bare = [each for each in or_empty(scaled_objects) if (each.namespace, each.name) not in owners]
    reports = [explain(world.afresh(), world.ref(resource)) for resource in (*or_empty(hpas), *bare)]
    reports.sort(key=lambda report: (_WORST_FIRST.index(report.verdict), report.target))
    unread = [*world.unread, *(each for report in reports for each in report.unread)]
    gaps = {each.source: each for each in unread if each.is_failure or not reports}
    return ScanResult(_tally(reports) if reports else _nothing_found(world, namespace), reports, list(gaps.values()))


def _tally(reports: list[Report]) -> str:
    counts = Counter(report.verdict for report in reports)
    return f"{wording.plural(len(reports), 'autoscaler')}: {', '.join(f'{n} {v}' for v, n in counts.items())}."


def _nothing_found(world: World, namespace: str) -> str:
    elsewhere = {hpa.namespace for hpa in or_empty(world.source.list(kinds.HPA, ""))} if namespace else set()
    near = get_close_matches(namespace, sorted(elsewhere))
    hint = f" Did you mean -n {' or '.join(near)}?" if near else ""
    return f"No HPAs in {place(world, namespace)}.{hint}"

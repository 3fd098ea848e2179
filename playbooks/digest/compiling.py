"""From a scan's reports to what is worth telling unasked."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from playbooks.digest.extent import Extent
from playbooks.digest.mutes import Mute, intent_of, mute_of
from playbooks.digest.waste import Waste, waste_of
from playbooks.model import Pod, Ref, kinds
from playbooks.model.report import Finding, Report, Role, Verdict
from playbooks.views.workload.owners import top_owner

# Two daily runs may be an hour closer at a change of the clocks, and start a little late.
A_DAY = timedelta(hours=22, minutes=45)
_NEAR_MISSES = ("hpa.rounding", "hpa.tolerance")
_OF_NODES = ("node.", "karpenter.", "autoscaler.")
_OF_ONE_INSTANCE = ("asg.", "launch.")
_SHARED_FACT = {"hpa.missing-request": "injected", "hpa.sidecar-skew": "sidecars", "hpa.metrics-api": "group"}


@dataclass(frozen=True)
class Seen:
    extent: Extent
    report: Report
    held_since: datetime | None


@dataclass(frozen=True)
class Row:
    """One cause, and the targets that it holds, the costliest first."""

    headline: str
    code: str
    targets: tuple[Ref, ...]
    waste: Waste
    since: datetime
    is_new: bool


@dataclass(frozen=True)
class Digest:
    rows: tuple[Row, ...]
    resolved: tuple[Ref, ...]
    unknown: tuple[Ref, ...]
    mutes: tuple[Mute, ...]  # those that kept something out
    intended: int
    passing: int  # near misses that haven't lasted a day
    remembered: tuple[Ref, ...]  # the next digest's `before`


def compile_digest(
    seen: Sequence[Seen],
    mutes: Sequence[Mute],
    before: Sequence[Ref],
    *,
    is_complete: bool,
    tells_near_misses: bool = False,
) -> Digest:
    """`before` was listed last time. Unless every read worked, what has vanished since isn't called resolved."""
    verdicts = {each.report.target: each.report.verdict for each in seen}
    by_cause: dict[Hashable, list[Row]] = defaultdict(list)
    muting: list[Mute] = []
    intended, passing, listed = 0, 0, set(before)
    for each in (each for each in seen if each.report.verdict is Verdict.HELD):
        extent, holding = each.extent, _own_findings(each, verdicts)
        muting += filter(None, (mute_of(extent, finding, mutes) for finding in holding))
        unmuted = [finding for finding in holding if not mute_of(extent, finding, mutes)]
        told = [finding for finding in unmuted if not intent_of(extent, finding)]
        intended += len(told) < len(unmuted)
        since = each.held_since or extent.world.now
        # Beside a known cause, the rounding is its symptom.
        is_mere = all(finding.code in _NEAR_MISSES for finding in told)
        if not told or (is_mere and len(told) < len(holding)):
            continue
        if is_mere and not tells_near_misses and not _has_lasted(extent, since):
            passing += 1
            continue
        first, target = told[0], each.report.target
        waste = waste_of(extent, each.report, since)
        by_cause[_cause(extent, first)].append(
            Row(first.headline, first.code, (target,), waste, since, target not in listed)
        )
    rows = sorted(map(_merged, by_cause.values()), key=lambda row: (-row.waste.weight, row.since, row.targets))
    unknown = [
        e.report.target for e in seen if e.report.verdict is Verdict.UNKNOWN and not mute_of(e.extent, None, mutes)
    ]
    now = {ref: verdicts.get(ref, Verdict.FINE if is_complete else Verdict.UNKNOWN) for ref in before}
    resolved = [ref for ref, verdict in now.items() if verdict in (Verdict.FINE, Verdict.WAITING)]
    remembered = {*(ref for row in rows for ref in row.targets), *now} - {*resolved}
    return Digest(
        tuple(rows),
        tuple(resolved),
        tuple(unknown),
        tuple(dict.fromkeys(muting)),
        intended,
        passing,
        tuple(sorted(remembered)),
    )


def _own_findings(seen: Seen, verdicts: Mapping[Ref, Verdict]) -> list[Finding]:
    """A group's answer repeats its nodes' findings, and a node's its instance's. Each is counted once."""
    holding, extent = [each for each in seen.report.findings if each.role is Role.HOLDS], seen.extent
    if extent.target.kind == kinds.GROUP and any(verdicts.get(view.ref) is Verdict.HELD for view in extent.nodes):
        return [each for each in holding if not each.code.startswith(_OF_NODES)]
    if extent.target.kind == kinds.NODE.name and extent.group and verdicts.get(extent.group.ref) is Verdict.HELD:
        return [each for each in holding if not each.code.startswith(_OF_ONE_INSTANCE)]
    return holding


def _has_lasted(extent: Extent, since: datetime) -> bool:
    hpa = extent.workload_view.hpa if extent.workload_view else None
    return extent.world.now - max(since, (hpa and hpa.status.last_scale_time) or since) >= A_DAY


def _cause(extent: Extent, finding: Finding) -> Hashable:
    code, subject = finding.code, finding.subject
    if code.startswith("autoscaler."):
        return code, finding.facts.get("said")
    if code == "hpa.duplicate" and extent.workload_view:
        return code, extent.workload_view.workload_ref
    if shared := finding.facts.get(_SHARED_FACT.get(code, "")):
        return code, str(shared)
    pod = extent.world.pod(subject.namespace, subject.name) if subject.kind == kinds.POD.name else None
    if isinstance(pod, Pod) and (owner := top_owner(pod, {})):
        return code, subject.namespace, owner.kind, owner.name
    is_of_its_group = subject.kind == kinds.NODE.name and len(extent.objects) > 1
    return code, extent.objects[-1].ref if is_of_its_group else subject


def _merged(alike: list[Row]) -> Row:
    alike = sorted(alike, key=lambda row: (-row.waste.weight, row.targets))
    targets, waste = tuple(row.targets[0] for row in alike), sum((row.waste for row in alike), Waste())
    waste = alike[0].waste if alike[0].code == "hpa.duplicate" else waste  # the same pods, twice
    since, is_new = min(row.since for row in alike), all(row.is_new for row in alike)
    return Row(alike[0].headline, alike[0].code, targets, waste, since, is_new)

"""The levers that take pods away or make them smaller."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, timedelta

from msgspec.structs import replace

from playbooks import wording
from playbooks.controllers.hpa.needs import A_DAY_SECONDS, load_needs, peak_need
from playbooks.controllers.scheduler.fit import requests_of
from playbooks.digest.extent import Extent
from playbooks.digest.waste import waste_of
from playbooks.history.account import history_of
from playbooks.model import kinds
from playbooks.model.fix import ReplicasAtMost
from playbooks.model.kinds import Ref
from playbooks.model.past import Past, Span
from playbooks.model.pods import Pod, Resources
from playbooks.model.quantity import Quantity
from playbooks.model.report import Report, Verdict, Wants
from playbooks.model.unread import Unread
from playbooks.model.world import World
from playbooks.savings.simulation import Lever
from playbooks.savings.stacked import of_stacked_holds
from playbooks.views.node.destinations import layout_of
from playbooks.views.node.view import NodeView
from playbooks.views.workload.owners import owner_or_self

MOST_NIGHTS_READ = 100  # the largest workloads' alone, since each is a read of its own
HEADROOM = 2  # a smaller request is this many times what the pod uses


def going_anyway(world: World, reports: Iterable[Report]) -> list[Pod]:
    falling = (each for each in reports if each.verdict is Verdict.WAITING and each.settles_at is not None)
    return [pod for each in falling for pod in _surplus(world, each, each.settles_at or 0)]


def of_replicas(world: World, reports: Sequence[Report]) -> list[Lever]:
    levers = {each.target: _of_the_present(world, each) for each in reports}
    calm = [each for each in reports if not levers[each.target] and each.verdict is Verdict.FINE]
    largest = sorted(calm, key=lambda each: -sum(map(len, each.removed_first or ())))[:MOST_NIGHTS_READ]
    nightly = filter(None, (_of_the_night(world, each) for each in largest))
    return [*(lever for own in levers.values() for lever in own), *nightly]


def unjudged(reports: Iterable[Report]) -> list[Report]:
    """Those that may have too many replicas, for all that was read."""

    def lacks_usage(report: Report) -> bool:
        is_unscaled = any(each.code == "workload.no-autoscaler" for each in report.findings)
        return is_unscaled and any(each.source == kinds.POD_METRICS.resource for each in report.unread)

    return [each for each in reports if each.verdict is Verdict.UNKNOWN or lacks_usage(each)]


def of_requests(world: World, views: Iterable[NodeView]) -> list[Lever]:
    """For the workloads that hardly use what they request, on nodes that this keeps."""
    by_workload: dict[Ref, list[Pod]] = defaultdict(list)
    for pod in (pod for view in views for pod in view.work if pod.is_live):
        if smaller := _smaller(world, pod):
            by_workload[owner_or_self(world, pod)].append(smaller)
    told = "Cut the requests of {} to twice what it uses"
    return [
        Lever(ref, ["node.idle-requests"], told.format(ref.path), shrinks=pods) for ref, pods in by_workload.items()
    ]


def _of_the_present(world: World, report: Report) -> list[Lever]:
    """The deeper lever comes first, so that the search takes the other for the pods that both remove."""
    single, found = _of_one_hold(world, report), of_stacked_holds(world, report)
    stacked = _leaving(world, report, *found) if found else None
    if stacked is None or (single and len(single.removes) >= len(stacked.removes)):
        return [single] if single else []
    return [stacked, single] if single and single.is_exact and not stacked.is_exact else [stacked]


def _of_one_hold(world: World, report: Report) -> Lever | None:
    is_held = report.wants is Wants.FEWER and report.verdict is Verdict.HELD
    goals = [
        (goal.replicas, finding, fix)
        for finding in report.findings
        for fix in finding.fixes
        if isinstance(goal := fix.effect.done_when, ReplicasAtMost)
    ]
    if goals and (is_held or report.verdict is Verdict.FINE):
        count, finding, fix = min(goals, key=lambda each: each[0])
        summary = f"{fix.summary} for {report.target.path}, which leaves {wording.replicas(count)}"
        lever = Lever(report.target, [finding.code], summary, [fix], is_advised=is_held)
    elif is_held and report.findings[0].code != "workload.no-autoscaler":
        extent = Extent(world, report.target)
        count = len(extent.pods) - waste_of(extent, report, world.now).replicas
        lever = Lever(report.target, [report.findings[0].code], f"Mend this: {report.headline}".removesuffix("."))
    else:
        return None
    return _leaving(world, report, lever, count)


def _leaving(world: World, report: Report, lever: Lever, count: int) -> Lever | None:
    """The lever with the pods that go above this count, unless none ever would."""
    lever.removes = _surplus(world, report, count)
    lever.share = _share_within(world.last_week(report.target), count) if lever.removes else 0
    return lever if lever.share else None


def _of_the_night(world: World, report: Report) -> Lever | None:
    """What holds it only at some hours has no fix to offer now, so it is an upper bound."""
    past = history_of(world.afresh(), report.target, Span(world.now - timedelta(days=1), world.now), UTC)
    period = past.lasting_hold
    if period is None or period.need is None or not (pods := _surplus(world, report, max(1, period.need))):
        return None
    held = sum(each.seconds for each in past.held if each.cause.code == period.cause.code)
    summary = f"Mend this: {past.sentence(period)}".removesuffix(".")
    return Lever(report.target, [period.cause.code], summary, removes=pods, share=held / A_DAY_SECONDS)


def _share_within(past: Past | None, count: int) -> float:
    """Of the recorded time, in which the load needed no more. Less than a day says nothing of the other hours."""
    if past is None or peak_need(past) is None:
        return 1
    known = [(need, length) for need, length in zip(load_needs(past), past.lengths, strict=True) if need is not None]
    return sum(length for need, length in known if need <= count) / sum(length for _, length in known)


def _surplus(world: World, report: Report, count: int) -> list[Pod]:
    """Where chance decides, the pods on the fullest nodes are taken to go, which frees least."""
    order, namespace = report.removed_first or (), report.target.namespace
    surplus, taken = sum(map(len, order)) - count, list[Pod]()
    for tie in order:
        if len(taken) >= surplus:
            break
        pods = [pod for name in tie if isinstance(pod := world.pod(namespace, name), Pod)]
        is_cut = len(taken) + len(pods) > surplus
        taken += sorted(pods, key=lambda pod: _room_beside(world, pod)) if is_cut else pods
    return taken[: max(0, surplus)]


def _room_beside(world: World, pod: Pod) -> int:
    layout = layout_of(world)
    host = None if isinstance(layout, Unread) else layout.hosts.get(pod.spec.node_name)
    return host.room.get("cpu", 0) if host else 0


def _smaller(world: World, pod: Pod) -> Pod | None:
    sample, requests = world.usage_of(pod), requests_of(pod.spec)
    usages = {name: usage for name in ("cpu", "memory") if sample and (usage := sample.usage(name)) is not None}
    cut = {name: Quantity(f"{HEADROOM * used}m") for name, used in usages.items() if HEADROOM * used < requests[name]}
    resources = Resources(requests=pod.spec.resources.requests | cut)
    return replace(pod, spec=replace(pod.spec, resources=resources)) if cut else None

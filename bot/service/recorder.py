"""Judges every workload each minute, and every node, group and NodePool each five, and keeps what it finds."""

from collections.abc import Callable
from datetime import UTC, datetime

from bot.commands import questions
from bot.service.runtime import Runtime
from playbooks.digest.extent import Extent
from playbooks.digest.sampling import sample_of
from playbooks.history.recording import point_of
from playbooks.model.kinds import Ref
from playbooks.model.unread import or_empty
from playbooks.model.world import World
from playbooks.views.workload.unscaled import without_autoscaler

WORKLOADS_SECONDS, NODES_SECONDS = 60, 300
WARMING_SECONDS = 60


def tend(runtime: Runtime, name: str) -> None:
    cluster, now = runtime.clusters[name], runtime.clock()
    if not cluster.settings.record or cluster.is_mirror_warming(WARMING_SECONDS):
        return
    # Without a mirror each round lists every pod, which is too much to ask of a large cluster each minute.
    step = WORKLOADS_SECONDS if cluster.is_mirrored else NODES_SECONDS
    if _is_ours(runtime, name, "workloads", now, step):
        _record(runtime, name, now, step, _workloads)
    if _is_ours(runtime, name, "nodes", now, NODES_SECONDS):
        _record(runtime, name, runtime.clock(), NODES_SECONDS, _nodes_groups_and_pools)


def _is_ours(runtime: Runtime, cluster: str, what: str, now: datetime, step: int) -> bool:
    next_round = datetime.fromtimestamp((now.timestamp() // step + 1) * step, UTC)
    return runtime.store.routines.take(cluster, f"record:{what}", now, next_round)


def _record(runtime: Runtime, name: str, now: datetime, step: int, targets_in: Callable[[World], list[Ref]]) -> None:
    world = runtime.clusters[name].world_for_scan("", now)
    targets = targets_in(world)
    latest = dict(zip(targets, runtime.store.history.latest(targets), strict=True))
    world.history = lambda ref: [sample] if (sample := latest.get(ref)) else []
    world.quotes_boot_logs = False  # any channel may be told what is recorded
    points, reports = {}, questions.judged(world, targets)
    for report in reports:
        extent = Extent(world.afresh(), report.target)
        view = extent.workload_view
        point = point_of(report, extent.size, view.next_pass if view else None, step)
        points[report.target] = point, sample_of(extent, report, latest.get(report.target))
    runtime.store.pasts.add(now, points)
    runtime.verdicts.add(name, reports, now)


def _workloads(world: World) -> list[Ref]:
    return [*questions.autoscalers(world, ""), *without_autoscaler(world, "")]


def _nodes_groups_and_pools(world: World) -> list[Ref]:
    return [*questions.groups_and_nodes(world), *map(world.ref, or_empty(world.node_pools()))]

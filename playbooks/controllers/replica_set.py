"""Which pods a scale-in takes: the ReplicaSet controller's ranking, and a StatefulSet's order."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import groupby, repeat

from msgspec import Struct

from playbooks.model import Pod

DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"
_PHASES = {"Unknown": 1, "Running": 2}
REASONS = ("unscheduled", "phase", "unready", "cost", "crowded", "age")


class _Rank(Struct, frozen=True):
    pod: Pod
    plain: tuple[int, ...]  # the ranks that simply compare, in the order of REASONS; lower goes first
    ready_since: datetime | None
    restarts: tuple[int, int]
    created_bucket: int
    created: datetime | None
    uid: str


def deletion_cost(pod: Pod) -> int:
    written = pod.metadata.annotations.get(DELETION_COST, "")
    is_valid = (
        written and re.fullmatch(r"-\d{1,20}|[1-9]\d{0,9}", written, re.ASCII) and -(2**31) <= int(written) < 2**31
    )
    return int(written) if is_valid else 0


def replica_set_order(
    pods: Sequence[Pod], siblings: Sequence[Pod], now: datetime, costs: Mapping[str, int] | None = None
) -> list[list[Pod]]:
    """One ReplicaSet's pods, the first to go first. Those that only chance separates share a list.

    `siblings` are the pods of all its owner's ReplicaSets, and `costs` stand in for the pods' own.
    """
    ranks = sorted(_ranks(pods, siblings, now, costs or {}), key=lambda rank: (rank.plain, rank.pod.name))
    return [tie for _, equal in groupby(ranks, key=lambda rank: rank.plain) for tie in _by_the_rest(list(equal))]


def deciding_reasons(victims: Sequence[Pod], spared: Pod, siblings: Sequence[Pod], now: datetime) -> Iterator[str]:
    """For each victim, the first rank that separates it from the spared pod."""
    second, *firsts = _ranks([spared, *victims], siblings, now, {})
    for first in firsts:
        differing = (reason for reason, a, b in zip(REASONS, first.plain, second.plain, strict=True) if a != b)
        is_by_restarts = first.ready_since == second.ready_since and first.restarts != second.restarts
        yield next(differing, "restarts" if is_by_restarts else "uid")


def stateful_set_order(pods: Sequence[Pod]) -> list[list[Pod]]:
    numbered = [(int(found[1]), pod) for pod in pods if pod.is_live and (found := re.search(r"-(\d{1,9})$", pod.name))]
    return [[pod] for _, pod in sorted(numbered, key=lambda pair: -pair[0])]


def proportional_sizes(sizes: Sequence[int], full_sizes: Sequence[int], allowed: int) -> list[int]:
    """How a Deployment in mid-rollout shares a lower total among its ReplicaSets, given the largest and oldest first.

    `full_sizes` are their max-replicas annotations, and `allowed` the new count plus the surge.
    """
    left, shares = allowed - sum(sizes), []
    for size, full in zip(sizes, full_sizes, strict=True):
        change = max(math.floor(size * allowed / max(1, full) + 0.5) - size, left) if left else 0
        shares.append(size + change)
        left -= change
    return [max(0, shares[0] + left), *shares[1:]] if shares else []


def settled_sizes(new: int, old: Sequence[int], ready_new: int, count: int, min_available: int | None) -> list[int]:
    """What the next passes leave of those shares: of the new ReplicaSet's, then of the old ones', the oldest first.

    `min_available` is None for a paused Deployment, which doesn't roll.
    """
    ready_new = min(ready_new, new, count)
    if min_available is None:
        if new == ready_new == count:
            return [count, *(0 for _ in old)]
        return [min(size, count) if size == new + sum(old) else size for size in (new, *old)]
    sizes, spare = [min(new, count)], max(0, sum(old) + ready_new - min_available)
    for size in old:
        sizes.append(max(0, size - spare))
        spare = max(0, spare - size)
    return sizes


def _ranks(pods: Sequence[Pod], siblings: Sequence[Pod], now: datetime, costs: Mapping[str, int]) -> list[_Rank]:
    crowd = Counter(pod.spec.node_name for pod in siblings if pod.is_live)
    ranks = []
    for pod in (each for each in pods if each.is_live):
        ready = pod.status.condition("Ready")
        since = ready.last_transition_time if ready.is_true else None
        created = pod.metadata.creation_timestamp
        plain = (
            bool(pod.spec.node_name),
            _PHASES.get(pod.status.phase, 0),
            ready.is_true,
            costs.get(pod.name, deletion_cost(pod)),
            -crowd[pod.spec.node_name],
            _bucket(since, now),
        )
        ranks.append(_Rank(pod, plain, since, _restarts(pod), _bucket(created, now), created, pod.metadata.uid))
    return ranks


def _bucket(time: datetime | None, now: datetime) -> int:
    """Ages count as equal within a power of two of nanoseconds."""
    if time is None:
        return -2
    age = (now - time).total_seconds()
    return int(math.log2(age * 1e9)) if age > 0 else -1


def _restarts(pod: Pod) -> tuple[int, int]:
    sidecars = {each.name for each in pod.spec.init_containers if each.restart_policy == "Always"}
    of_sidecars = (each.restart_count for each in pod.status.init_container_statuses if each.name in sidecars)
    return max((each.restart_count for each in pod.status.container_statuses), default=0), max(of_sidecars, default=0)


def _goes_before(a: _Rank, b: _Rank) -> bool:
    """The ranks that come after a tie in `plain`."""
    if a.ready_since != b.ready_since:
        return a.uid < b.uid
    if a.restarts != b.restarts:
        return a.restarts > b.restarts
    if a.created_bucket != b.created_bucket:
        return a.created_bucket < b.created_bucket
    is_same_moment = a.created == b.created
    return not is_same_moment and a.uid < b.uid


def _by_the_rest(ranks: list[_Rank]) -> list[list[Pod]]:
    """That comparison can go in circles, and then the order of the controller's cache decides.

    So a line is drawn only where every pod above it goes before every pod below.
    """
    if len({(rank.ready_since, rank.restarts, rank.created) for rank in ranks}) == 1:
        return [[rank.pod for rank in ranks]]
    if len({rank.ready_since for rank in ranks}) == len({rank.uid for rank in ranks}) == len(ranks):
        return [[rank.pod] for rank in sorted(ranks, key=lambda rank: rank.uid)]
    ordered = sorted(ranks, key=lambda rank: -sum(map(_goes_before, repeat(rank), ranks)))
    ties: list[list[Pod]] = []
    reach = -1  # the last position that some pod so far doesn't beat
    for position, rank in enumerate(ordered):
        if position > reach:
            ties.append([])
        ties[-1].append(rank.pod)
        unbeaten = (
            at for at in range(len(ordered) - 1, max(position, reach), -1) if not _goes_before(rank, ordered[at])
        )
        reach = max(reach, next(unbeaten, position))
    return [sorted(tie, key=lambda pod: pod.name) for tie in ties]

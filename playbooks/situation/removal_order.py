"""A workload's pods in the order that scale-in takes them."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from playbooks.model import kinds
from playbooks.model.pods import Pod
from playbooks.model.workloads import Workload
from playbooks.replay.descent import descend
from playbooks.replay.removal import proportional_sizes, replica_set_order, stateful_set_order
from playbooks.situation.situation import Situation

_RANKED = (kinds.DEPLOYMENT.name, kinds.REPLICA_SET.name, kinds.REPLICATION_CONTROLLER.name, kinds.ROLLOUT.name)
MAX_REPLICAS = "deployment.kubernetes.io/max-replicas"


def removed_first(situation: Situation) -> list[list[Pod]] | None:
    """None where the pods weren't read, or their controller's order is unknown."""
    pods, kind = situation.own_pods, situation.workload_ref.kind
    if situation.pods is None or kind not in (*_RANKED, kinds.STATEFUL_SET.name):
        return None
    if kind == kinds.STATEFUL_SET.name:
        return stateful_set_order(pods)
    orders = {name: replica_set_order(own, pods, situation.world.now) for name, own in _by_replica_set(pods).items()}
    if len(orders) <= 1:
        return next(iter(orders.values()), [])
    return _interleaved(situation, orders) if kind == kinds.DEPLOYMENT.name else None


def is_steerable(situation: Situation) -> bool:
    """Deletion costs are compared only within one ReplicaSet."""
    return situation.workload_ref.kind in _RANKED and len(_by_replica_set(situation.own_pods)) == 1


def coming_counts(situation: Situation) -> list[int]:
    """The counts that the HPA will go down through."""
    next_pass = situation.next_pass
    return [drop.replicas for drop in descend(next_pass)] if next_pass else []


def victims(situation: Situation, counts: Sequence[int], costs: Mapping[str, int] | None = None) -> list[Pod]:
    """Of a steerable workload. Crowding is counted anew at each step."""
    left, gone = [pod for pod in situation.own_pods if pod.is_live], []
    for count in counts:
        order = [pod for tie in replica_set_order(left, left, situation.world.now, costs) for pod in tie]
        surplus = max(0, len(order) - count)
        gone, left = [*gone, *order[:surplus]], order[surplus:]
    return gone


def _by_replica_set(pods: Sequence[Pod]) -> dict[str, list[Pod]]:
    found = defaultdict(list)
    for pod in (each for each in pods if each.is_live):
        found[pod.metadata.controller.name if pod.metadata.controller else ""].append(pod)
    return found


def _interleaved(situation: Situation, orders: dict[str, list[list[Pod]]]) -> list[list[Pod]] | None:
    """In mid-rollout, each ReplicaSet gives up its share. A pod is listed at the first count that takes it."""
    workload, now = situation.workload, situation.world.now
    sets = [found for name in orders if (found := situation.replica_sets.get(name))]
    if workload is None or workload.spec.replicas is None or len(sets) < len(orders):
        return None
    sets.sort(key=lambda each: (-(each.spec.replicas or 0), each.metadata.creation_timestamp or now, each.name))
    sizes = [each.spec.replicas or 0 for each in sets]
    written = (each.metadata.annotations.get(MAX_REPLICAS, "") for each in sets)
    full_sizes = [int(each) if each.isdecimal() else workload.running or 0 for each in written]
    merged: list[list[Pod]] = []
    for count in range(workload.spec.replicas - 1, -1, -1):
        allowed = count + _surge(workload, count) if count else 0
        shares = proportional_sizes(sizes, full_sizes, min(allowed, sum(sizes))) if count else [0] * len(sets)
        for each, share in zip(sets, shares, strict=True):
            while sum(map(len, orders[each.name])) > share:
                merged.append(orders[each.name].pop(0))
    return merged


def _surge(workload: Workload, count: int) -> int:
    surge = str(workload.spec.strategy.rolling_update.max_surge)
    number = int(surge.removesuffix("%")) if surge.removesuffix("%").isdecimal() else 0
    return math.ceil(count * number / 100) if surge.endswith("%") else number

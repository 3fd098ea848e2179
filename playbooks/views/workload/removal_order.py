"""A workload's pods in the order that scale-in takes them."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from playbooks.controllers.hpa.descent import descend
from playbooks.controllers.replica_set import proportional_sizes, replica_set_order, settled_sizes, stateful_set_order
from playbooks.model import Pod, Workload, kinds
from playbooks.views.workload.view import WorkloadView

_RANKED = (kinds.DEPLOYMENT.name, kinds.REPLICA_SET.name, kinds.REPLICATION_CONTROLLER.name, kinds.ROLLOUT.name)
MAX_REPLICAS = "deployment.kubernetes.io/max-replicas"
REVISION = "deployment.kubernetes.io/revision"


def removed_first(view: WorkloadView) -> list[list[Pod]] | None:
    """None where the pods weren't read, or their controller's order is unknown."""
    pods, kind = view.own_pods, view.workload_ref.kind
    if view.pods is None or kind not in (*_RANKED, kinds.STATEFUL_SET.name):
        return None
    if kind == kinds.STATEFUL_SET.name:
        return stateful_set_order(pods)
    crowd = siblings(view, pods)
    orders = {name: replica_set_order(own, crowd, view.world.now) for name, own in _by_replica_set(pods).items()}
    if len(orders) <= 1:
        return next(iter(orders.values()), [])
    return _interleaved(view, orders) if kind == kinds.DEPLOYMENT.name else None


def siblings(view: WorkloadView, pods: Sequence[Pod]) -> Sequence[Pod]:
    """Those that count towards crowding. The controller finds them through the ReplicaSet's owner, so none without."""
    is_own_controller = view.workload_ref.kind in (kinds.REPLICA_SET.name, kinds.REPLICATION_CONTROLLER.name)
    is_owned = view.workload is not None and view.workload.metadata.controller is not None
    return () if is_own_controller and not is_owned else pods


def is_steerable(view: WorkloadView) -> bool:
    """Deletion costs are compared only within one ReplicaSet."""
    return view.workload_ref.kind in _RANKED and len(_by_replica_set(view.own_pods)) == 1


def coming_counts(view: WorkloadView) -> list[int]:
    """The counts that the HPA will go down through."""
    next_pass = view.next_pass
    return [drop.replicas for drop in descend(next_pass)] if next_pass else []


def victims(view: WorkloadView, counts: Sequence[int], costs: Mapping[str, int] | None = None) -> list[Pod]:
    """Of a steerable workload. Crowding is counted anew at each step."""
    left = [pod for pod in view.own_pods if pod.is_live]
    gone: list[Pod] = []
    for count in counts:
        order = [pod for tie in replica_set_order(left, siblings(view, left), view.world.now, costs) for pod in tie]
        surplus = max(0, len(order) - count)
        gone, left = [*gone, *order[:surplus]], order[surplus:]
    return gone


def _by_replica_set(pods: Sequence[Pod]) -> dict[str, list[Pod]]:
    found = defaultdict(list)
    for pod in (each for each in pods if each.is_live):
        found[pod.metadata.controller.name if pod.metadata.controller else ""].append(pod)
    return found


def _interleaved(view: WorkloadView, orders: dict[str, list[list[Pod]]]) -> list[list[Pod]] | None:
    """In mid-rollout, each ReplicaSet gives up its share. A pod is listed at the first count that takes it."""
    workload, now = view.workload, view.world.now
    sets = [found for name in orders if (found := view.replica_sets.get(name))]
    if workload is None or workload.spec.replicas is None or len(sets) < len(orders):
        return None
    sets.sort(key=lambda each: (each.metadata.creation_timestamp or now, each.name))
    # The newest may have no pod, and a rollback makes an old ReplicaSet the newest.
    peers = [each for each in view.replica_sets.values() if each.metadata.controller == sets[0].metadata.controller]
    new = max(peers, key=lambda each: (_number(each, REVISION, 0), each.metadata.creation_timestamp or now)).name
    old = [each.name for each in sets if each.name != new]
    ready_new = sum(pod.is_ready for tie in orders.get(new, ()) for pod in tie)
    merged: list[list[Pod]] = []
    for count in range(workload.spec.replicas - 1, -1, -1):
        shares = _shares(workload, sets, count)
        floor = None if workload.spec.paused else _min_available(workload, count)
        sizes = settled_sizes(shares.get(new, 0), [shares[name] for name in old], ready_new, count, floor)
        settled = dict(zip([new, *old], sizes, strict=True))
        for name in shares:
            while sum(map(len, orders[name])) > settled[name]:
                merged.append(orders[name].pop(0))
    return merged


def _shares(workload: Workload, oldest_first: Sequence[Workload], count: int) -> dict[str, int]:
    sets = sorted(oldest_first, key=lambda each: -(each.spec.replicas or 0))
    sizes = [each.spec.replicas or 0 for each in sets]
    full_sizes = [_number(each, MAX_REPLICAS, workload.running or 0) for each in sets]
    allowed = count + math.ceil(_pods(workload.spec.strategy.rolling_update.max_surge, count))
    shares = proportional_sizes(sizes, full_sizes, min(allowed, sum(sizes))) if count else [0] * len(sets)
    return {each.name: share for each, share in zip(sets, shares, strict=True)}


def _min_available(workload: Workload, count: int) -> int:
    """Where both limits come to 0, one pod may be unavailable, or the rollout could never move."""
    limits = workload.spec.strategy.rolling_update
    unavailable = math.floor(_pods(limits.max_unavailable, count))
    return max(0, count - (unavailable if unavailable or _pods(limits.max_surge, count) else 1))


def _pods(limit: int | str, count: int) -> float:
    written = str(limit).removesuffix("%")
    number = int(written) if written.isdecimal() else 0
    return count * number / 100 if str(limit).endswith("%") else number


def _number(replica_set: Workload, annotation: str, default: int) -> int:
    written = replica_set.metadata.annotations.get(annotation, "")
    return int(written) if written.isdecimal() else default

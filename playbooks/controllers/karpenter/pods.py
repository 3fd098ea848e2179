"""Which pods count for what. Upstream: utils/pod/scheduling.go and utils/disruption/disruption.go."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from playbooks.controllers.karpenter.settings import Settings
from playbooks.controllers.replica_set import DELETION_COST
from playbooks.model import Pod, kinds
from playbooks.model.durations import parse_duration
from playbooks.model.karpenter import DISRUPTED, DO_NOT_DISRUPT
from playbooks.model.placement import Affinity, NodeAffinity, NodeTerm, NodeTerms, PodAffinity

STUCK_TERMINATING = timedelta(minutes=1)


class OptOut(NamedTuple):
    until: datetime | None  # None where it lasts as long as the pod


def is_reschedulable(pod: Pod) -> bool:
    """Only these make a node non-empty. A StatefulSet's pod is replaced only once it has gone, so it still counts."""
    owner = pod.metadata.controller
    return pod.is_work and (pod.is_live or (owner is not None and owner.kind == kinds.STATEFUL_SET.name))


def is_budgeted(pod: Pod) -> bool:
    """Those whose disruption budgets count, which includes DaemonSets' pods."""
    return pod.is_live and _is_drained(pod)


def is_awaited(pod: Pod, now: datetime) -> bool:
    """Those that a drain waits for."""
    due = pod.metadata.deletion_timestamp
    return not pod.is_finished and _is_drained(pod) and (due is None or now - due <= STUCK_TERMINATING)


def opt_out(pod: Pod, settings: Settings) -> OptOut | None:
    """It may have run out. Before 1.12, a duration is as meaningless as any other value."""
    value = pod.metadata.annotations.get(DO_NOT_DISRUPT, "") if pod.is_live else ""
    if value == "true":
        return OptOut(None)
    with suppress(ValueError, OverflowError):
        if value and "d" not in value and settings.is_from(1, 12) and (length := parse_duration(value)):
            return OptOut(pod.status.start_time + length if pod.status.start_time else None)
    return None


def disruption_cost(pods: Iterable[Pod]) -> float:
    """Of emptying a node: 1 for the node, and for each pod 1, shifted by its deletion cost and its priority."""
    total = 1.0
    for pod in pods:
        written = pod.metadata.annotations.get(DELETION_COST, "")
        deletion = int(written) if written.removeprefix("-").isdecimal() and len(written) < 20 else 0
        total += min(10, max(0, 1 + deletion / 2**27 + pod.spec.priority / 2**25))
    return total


def leave_empty(reschedulable: Sequence[Pod], settings: Settings) -> bool:
    """From 1.14, pods whose deletion cost or priority makes them worth nothing don't count."""
    return not reschedulable or (settings.is_from(1, 14) and disruption_cost(reschedulable) <= 1)


def with_preferences_required(pod: Pod) -> Pod:
    """Karpenter gives a preference up only where not even a new node could meet it."""
    spec, affinity = pod.spec, pod.spec.affinity
    is_soft = any(each.when_unsatisfiable != "DoNotSchedule" for each in spec.topology_spread_constraints)
    preferred = affinity.node_affinity.preferred, affinity.pod_affinity.preferred, affinity.pod_anti_affinity.preferred
    if not is_soft and not any(preferred):
        return pod
    hard = Affinity(
        _of_nodes(affinity.node_affinity), *map(_of_pods, (affinity.pod_affinity, affinity.pod_anti_affinity))
    )
    spreads = tuple(replace(each, when_unsatisfiable="DoNotSchedule") for each in spec.topology_spread_constraints)
    return replace(pod, spec=replace(spec, affinity=hard, topology_spread_constraints=spreads))


def _of_pods(affinity: PodAffinity) -> PodAffinity:
    return PodAffinity((*affinity.required, *(each.pod_affinity_term for each in affinity.preferred)))


def _of_nodes(affinity: NodeAffinity) -> NodeAffinity:
    """Only the heaviest preference counts."""
    try:
        heaviest = max(affinity.preferred or (), key=lambda each: each["weight"])
        wanted = msgspec.convert(heaviest["preference"], NodeTerm).match_expressions
    except (KeyError, TypeError, ValueError, msgspec.ValidationError):
        return affinity
    terms = affinity.required.node_selector_terms if affinity.required else (NodeTerm(),)
    both = (replace(term, match_expressions=(*term.match_expressions, *wanted)) for term in terms)
    return NodeAffinity(NodeTerms(tuple(both))) if wanted else affinity


def _is_drained(pod: Pod) -> bool:
    """A pod that tolerates its taint would only come back, so it is left to die with the node."""
    return not pod.is_mirror and not any(each.tolerates(DISRUPTED) for each in pod.spec.tolerations)

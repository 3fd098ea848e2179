"""The scheduler's checks of one pod against one node: selectors, taints and requests."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from playbooks.model import Node, Pod
from playbooks.model.placement import NodeTerms, Taint
from playbooks.model.pods import PodSpec, Resources
from playbooks.model.quantity import MEBIBYTE, to_decimal
from playbooks.model.selector import Requirement

CORDON = Taint("node.kubernetes.io/unschedulable")


@dataclass(frozen=True)
class Host:
    """A node, or the autoscaler's picture of one that doesn't exist yet."""

    name: str
    labels: Mapping[str, str]
    taints: tuple[Taint, ...]
    room: Mapping[str, int]  # in thousandths
    unknown: frozenset[str] = field(default_factory=frozenset)  # labels and resources that get the benefit of the doubt

    @classmethod
    def of(cls, node: Node, pods: Iterable[Pod] = ()) -> "Host":
        room = {name: quantity.milli for name, quantity in node.status.allocatable.items()}
        for pod in pods:
            if not pod.is_finished:
                for name, milli in requests_of(pod.spec).items():
                    room[name] = room.get(name, 0) - milli
        is_untold = node.spec.unschedulable and not any(taint.key == CORDON.key for taint in node.spec.taints)
        return cls(node.name, node.metadata.labels, (*node.spec.taints, *([CORDON] if is_untold else [])), room)


def requests_of(spec: PodSpec) -> Counter[str]:
    """Init containers run one at a time, beside the sidecars that started before them."""
    total: Counter[str] = Counter.__new__(Counter)  # its own constructor is most of the cost, and has nothing to do
    peaks = []
    for container in spec.init_containers:
        if container.restart_policy == "Always":
            _add(total, container.resources)
        else:
            peaks.append(_add(total.copy(), container.resources))
    for container in spec.containers:
        _add(total, container.resources)
    for peak in peaks:
        total |= peak
    for name, quantity in spec.resources.requests.items():
        total[name] = quantity.milli
    for name, quantity in spec.overhead.items():
        total[name] += quantity.milli
    total["pods"] = 1000
    return total


def unmet_selectors(spec: PodSpec, host: Host) -> list[Requirement]:
    if not spec.node_selector and spec.affinity.node_affinity.required is None:
        return []
    wanted = (Requirement(key, "In", (value,)) for key, value in sorted(spec.node_selector.items()))
    unmet = [each for each in wanted if each.key not in host.unknown and not each.matches(host.labels)]
    return unmet + unmet_terms(spec.affinity.node_affinity.required, host)


def unmet_terms(terms: NodeTerms | None, host: Host) -> list[Requirement]:
    """Of the term that comes closest."""
    options = terms.node_selector_terms if terms else ()
    unmet = ([each for each in term.unmet(host.name, host.labels) if each.key not in host.unknown] for term in options)
    return min(unmet, key=len, default=[])


def untolerated(spec: PodSpec, host: Host) -> list[Taint]:
    return [taint for taint in host.taints if taint.repels and not any(t.tolerates(taint) for t in spec.tolerations)]


def shortages(requests: Mapping[str, int], host: Host) -> dict[str, str]:
    """Each resource that is short, with the figures."""
    return {
        name: f"{name} {size(name, asked)} asked, {size(name, max(0, host.room.get(name, 0)))} free"
        for name, asked in sorted(requests.items())
        if asked and name not in host.unknown and asked > host.room.get(name, 0)
    }


def size(resource: str, milli: int) -> str:
    if resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-"):
        return f"{milli // MEBIBYTE}Mi"
    return f"{milli}m" if resource == "cpu" else to_decimal(milli)


def spelled(requirement: Requirement) -> str:
    is_plain = requirement.operator == "In" and len(requirement.values) == 1
    return f"{requirement.key}={requirement.values[0]}" if is_plain else str(requirement)


def _add(total: Counter[str], resources: Resources) -> Counter[str]:
    """A limit without a request is its own request."""
    for name, quantity in (resources.limits | resources.requests if resources.limits else resources.requests).items():
        total[name] = total.get(name, 0) + quantity.milli
    return total

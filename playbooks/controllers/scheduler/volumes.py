"""The scheduler's checks of a pod's volumes. Upstream: the plugins volumebinding, volumezone and nodevolumelimits."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from playbooks.controllers.scheduler.fit import Host, spelled, unmet_terms
from playbooks.model import Pod
from playbooks.model.attachments import PersistentVolume, StorageClass
from playbooks.model.placement import ZONE, NodeTerm, NodeTerms
from playbooks.model.selector import Requirement

# A volume may still give its zone by the old label, which the scheduler takes for the new one.
_PLACE_LABELS = {
    "failure-domain.beta.kubernetes.io/zone": ZONE,
    "failure-domain.beta.kubernetes.io/region": "topology.kubernetes.io/region",
    ZONE: ZONE,
    "topology.kubernetes.io/region": "topology.kubernetes.io/region",
}


@dataclass(frozen=True)
class Mount:
    claim: str
    reach: NodeTerms | None = None  # the nodes that can attach its volume, if not all
    places: tuple[Requirement, ...] = ()  # from the volume's own labels
    driver: str = ""
    fault: str = ""  # why the scheduler refuses the pod on every node
    is_local: bool = False  # it is a disk or folder of one node

    @classmethod
    def bound(cls, claim: str, volume: PersistentVolume) -> "Mount":
        labels = volume.metadata.labels.items()
        places = (Requirement(key, "In", tuple(value.split("__"))) for key, value in labels if key in _PLACE_LABELS)
        is_local = volume.spec.local is not None or volume.spec.host_path is not None
        return cls(claim, volume.spec.node_affinity.required, tuple(places), volume.driver, is_local=is_local)

    @classmethod
    def unbound(cls, claim: str, storage: StorageClass) -> "Mount":
        if storage.volume_binding_mode == "Immediate":
            return cls(claim, fault=f"its volume claim {claim} has no volume yet, and its class doesn't wait for a pod")
        allowed = (each.match_label_expressions for each in storage.allowed_topologies)
        terms = tuple(NodeTerm(tuple(Requirement(e.key, "In", e.values) for e in labels)) for labels in allowed)
        return cls(claim, NodeTerms(terms) if terms else None, driver=storage.provisioner)

    def unmet(self, host: Host) -> list[Requirement]:
        """A node with no label of a place at all is taken to be in every place."""
        labels = {old: host.labels[new] for old, new in _PLACE_LABELS.items() if new in host.labels} | dict(host.labels)
        is_placed = any(key in labels for key in _PLACE_LABELS)
        by_label = [
            each for each in self.places if is_placed and each.key not in host.unknown and not each.matches(labels)
        ]
        return [*unmet_terms(self.reach, host), *by_label]


class Storage(Protocol):
    def mounts(self, pod: Pod) -> Sequence[Mount]: ...

    def attach_limit(self, node: str, driver: str) -> int | None: ...


def obstacles(pod: Pod, host: Host, others: Callable[[], Sequence[Pod]], storage: Storage) -> Iterator[str]:
    """`others` gives the pods on that node."""
    mounts = storage.mounts(pod)
    for mount in mounts:
        if mount.fault:
            yield mount.fault
        for unmet in mount.unmet(host):
            yield f"its volume {mount.claim} needs {spelled(unmet)}"
    for driver in sorted({mount.driver for mount in mounts} - {""}):
        limit = storage.attach_limit(host.name, driver) if host.name else None
        if limit is not None and _exceeds(limit, driver, [pod, *others()], storage):
            yield f"no more than {limit} volumes of {driver} can be attached"


def _exceeds(limit: int, driver: str, pods: Sequence[Pod], storage: Storage) -> bool:
    """The other pods' claims are read only where their number could matter."""
    if sum(len(pod.claim_names) for pod in pods) <= limit:
        return False
    used = [{(pod.namespace, e.claim) for e in storage.mounts(pod) if e.driver == driver} for pod in pods]
    attached = set().union(*used[1:])
    return not used[0] <= attached and len(used[0] | attached) > limit

"""Cluster Autoscaler's checks of one node: its utilization, and whether each pod may be evicted."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from playbooks.controllers.eviction import refusing_budgets
from playbooks.controllers.scheduler.fit import requests_of
from playbooks.controllers.scheduler.layout import Emptied
from playbooks.model import Node, Pod
from playbooks.model.attachments import DisruptionBudget

ANNOTATION = "cluster-autoscaler.kubernetes.io/"
SAFE_TO_EVICT = f"{ANNOTATION}safe-to-evict"
SAFE_VOLUMES = f"{ANNOTATION}safe-to-evict-local-volumes"
SCALE_DOWN_DISABLED = f"{ANNOTATION}scale-down-disabled"
_BUILT_IN = ("ReplicationController", "ReplicaSet", "Job", "StatefulSet")
# The first patch release of each line in which a node exactly at the threshold may go.
_INCLUSIVE_FROM = {32: 6, 33: 4, 34: 3}
# Likewise, in which its simulation keeps an emptied node, with a taint.
_TAINTED_FROM = {33: 5, 34: 4, 35: 1}
ACCELERATOR = "k8s.amazonaws.com/accelerator"

Version = tuple[int, ...]


@dataclass(frozen=True)
class ScaleDownFlags:
    """The flags that decide, with their defaults. An unknown version is taken for a recent one."""

    version: Version | None = None
    skips_system_pods: bool = True
    skips_local_storage: bool = True
    skips_custom_controllers: bool = True
    system_pod_seconds: int = 3600
    expendable_below: int = -10
    ignores_daemons: bool = False
    ignores_mirrors: bool = False
    fewest_replicas: int = 0

    def is_from(self, *release: int) -> bool:
        return self.version is None or self.version >= release

    @property
    def emptied_node(self) -> Emptied:
        """What its simulation does with a node whose pods it moves. Upstream: simulator/cluster.go."""
        minor = self.version[1] if self.version else 0
        if self.is_from(1, 36) or (minor in _TAINTED_FROM and self.is_from(1, minor, _TAINTED_FROM[minor])):
            return Emptied.IS_CORDONED
        return Emptied.IS_REMOVED if self.is_from(1, 32, 3) else Emptied.STAYS

    def gpu_resource(self, node: Node) -> str:
        """The one that it judges a node by, or none. Upstream: utils/gpu/gpu.go. MIG resources never count."""
        known = ("nvidia.com/gpu", "amd.com/gpu") if self.is_from(1, 34, 3) else ("nvidia.com/gpu",)
        by_label = "nvidia.com/gpu" if ACCELERATOR in node.metadata.labels else ""
        return next((name for name in known if name in node.gpus), by_label)

    def allows(self, share: float, threshold: float) -> bool:
        minor = self.version[1] if self.version else 0
        is_inclusive = self.is_from(1, 35) or (
            minor in _INCLUSIVE_FROM and self.is_from(1, minor, _INCLUSIVE_FROM[minor])
        )
        return share <= threshold if is_inclusive else share < threshold


@dataclass(frozen=True)
class Utilization:
    resource: str
    requested: int
    allocatable: int
    own_share: float  # without DaemonSet and mirror pods, of the whole node

    @property
    def share(self) -> float:
        return self.requested / self.allocatable if self.allocatable > 0 else 0


@dataclass(frozen=True)
class Blocker:
    reason: str  # few-replicas, no-controller, system-pod, not-evictable, on-completion, local-storage or pdb
    volumes: tuple[str, ...] = ()
    until: datetime | None = None


def is_movable(pod: Pod) -> bool:
    """A pod may declare itself a DaemonSet's."""
    return pod.is_work and pod.metadata.annotations.get(f"{ANNOTATION}daemonset-pod") != "true"


def counted(pods: Sequence[Pod], rules: ScaleDownFlags, now: datetime) -> list[Pod]:
    def is_overdue(pod: Pod) -> bool:
        due = pod.metadata.deletion_timestamp
        return due is not None and now - due > timedelta(seconds=30 + pod.spec.grace_seconds)

    return [e for e in pods if not e.is_finished and not is_overdue(e) and e.spec.priority >= rules.expendable_below]


def utilization(node: Node, pods: Sequence[Pod], rules: ScaleDownFlags) -> Utilization:
    """Requests, never usage. On a GPU node, only the GPUs count."""
    own: Counter[str] = Counter()
    overhead: Counter[str] = Counter()
    ignored: Counter[str] = Counter()
    for pod in pods:
        is_ignored = rules.ignores_mirrors if pod.is_mirror else rules.ignores_daemons
        fixed = ignored if is_ignored else overhead
        (own if is_movable(pod) else fixed).update(requests_of(pod.spec))
    names = [gpu] if (gpu := rules.gpu_resource(node)) else ["cpu", "memory"]
    sizes = {name: size.milli if (size := node.status.allocatable.get(name)) else 0 for name in names}
    own_share = max(own[name] / size if size else 0 for name, size in sizes.items())
    figures = (Utilization(name, own[name] + overhead[name], sizes[name] - ignored[name], own_share) for name in names)
    return max(figures, key=lambda each: each.share)


def blockers(
    pod: Pod, budgets: Sequence[DisruptionBudget], rules: ScaleDownFlags, now: datetime, replicas: int | None = None
) -> list[Blocker]:
    """The autoscaler stops at the first. All are given, since mending one only uncovers the next.

    `replicas` is the count of the pod's ReplicaSet. That is checked before `safe-to-evict`, which therefore can't help.
    """
    has_few = rules.skips_custom_controllers and replicas is not None and replicas < rules.fewest_replicas
    return [*([Blocker("few-replicas")] if has_few else []), *_of_the_pod(pod, budgets, rules, now)]


def _of_the_pod(pod: Pod, budgets: Sequence[DisruptionBudget], rules: ScaleDownFlags, now: datetime) -> list[Blocker]:
    notes, owner = pod.metadata.annotations, pod.metadata.controller
    if not is_movable(pod):
        return []
    covering = [budget for budget in budgets if budget.covers(pod)]
    of_budget = [Blocker("pdb")] if refusing_budgets(pod, covering, in_autoscalers_simulation=True) else []
    if notes.get(SAFE_TO_EVICT) == "true":
        return of_budget
    if notes.get(SAFE_TO_EVICT) == "on-completion" and rules.is_from(1, 36):
        return [Blocker("on-completion")]
    found = []
    if owner is None or (rules.skips_custom_controllers and owner.kind not in _BUILT_IN):
        found.append(Blocker("no-controller"))
    if pod.namespace == "kube-system" and rules.skips_system_pods and not covering:
        created = pod.metadata.creation_timestamp
        until = created + timedelta(seconds=rules.system_pod_seconds) if created and rules.is_from(1, 33) else None
        if until and until < now:
            return found  # which skips the later checks too
        return [*found, Blocker("system-pod", until=until), *(() if until else _own_marks(pod, rules))]
    return [*found, *_own_marks(pod, rules), *of_budget]


def local_volumes(pod: Pod, rules: ScaleDownFlags) -> tuple[str, ...]:
    """Before 1.27, memory counted as local storage, and no volume could be declared safe to lose."""
    is_recent = rules.is_from(1, 27)
    safe = pod.metadata.annotations.get(SAFE_VOLUMES, "").split(",") if is_recent else []
    return tuple(
        volume.name
        for volume in pod.spec.volumes
        if volume.name not in safe
        and (
            volume.host_path is not None
            or (volume.empty_dir and not (is_recent and volume.empty_dir.medium == "Memory"))
        )
    )


def _own_marks(pod: Pod, rules: ScaleDownFlags) -> list[Blocker]:
    marked = [Blocker("not-evictable")] if pod.metadata.annotations.get(SAFE_TO_EVICT) == "false" else []
    volumes = local_volumes(pod, rules) if rules.skips_local_storage else ()
    return [*marked, *([Blocker("local-storage", volumes)] if volumes else [])]

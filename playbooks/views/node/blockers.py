"""What Cluster Autoscaler looks up to decide whether a pod may be evicted."""

from collections.abc import Sequence

from playbooks.controllers.cluster_autoscaler import Blocker, ScaleDownFlags, blockers
from playbooks.model import Pod, Unread, World, kinds, or_empty
from playbooks.model.attachments import DisruptionBudget
from playbooks.model.selector import SelectorIndex


def budgets_of(world: World, pod: Pod, *, in_bulk: bool = False) -> list[DisruptionBudget]:
    """`in_bulk` is for a look at the whole cluster, where one list costs less than one for each namespace."""
    namespace = pod.namespace
    budgets = world.budgets("" if in_bulk else namespace)
    if in_bulk and isinstance(budgets, Unread):
        return budgets_of(world, pod)

    def index() -> SelectorIndex[DisruptionBudget]:
        return SelectorIndex((each.spec.selector, each) for each in or_empty(budgets) if each.namespace == namespace)

    def covering() -> list[DisruptionBudget]:
        return world.derived(("budgets in", namespace), index).selecting(pod.metadata.labels)

    return world.derived(("budgets", namespace, *pod.metadata.labels.items()), covering)


def blockers_of(world: World, pod: Pod, budgets: Sequence[DisruptionBudget], rules: ScaleDownFlags) -> list[Blocker]:
    replicas = replicas_of_owner(world, pod) if rules.fewest_replicas else None
    return blockers(pod, budgets, rules, world.now, replicas)


def replicas_of_owner(world: World, pod: Pod) -> int | None:
    """Only ReplicaSets and ReplicationControllers are held to --min-replica-count."""
    owner = pod.metadata.controller
    kind = next((e for e in (kinds.REPLICA_SET, kinds.REPLICATION_CONTROLLER) if owner and owner.kind == e.name), None)
    workload = world.workloads_by_name(kind, pod.namespace).get(owner.name) if kind and owner else None
    return workload.spec.replicas if workload else None

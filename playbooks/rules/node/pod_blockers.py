"""The pods that Cluster Autoscaler won't evict. Upstream: cluster-autoscaler/simulator/drainability/rules."""

from collections.abc import Iterator

from playbooks import wording
from playbooks.controllers.cluster_autoscaler import SAFE_TO_EVICT, Blocker
from playbooks.controllers.scheduler.layout import Stranded
from playbooks.model import Pod
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.node import remedies
from playbooks.views.node.blockers import replicas_of_owner
from playbooks.views.node.view import NodeView
from playbooks.views.workload.owners import workload_of_pod


@rule("node.pod-not-evictable", applies_to=scopes.UNDER_CLUSTER_AUTOSCALER, rank=Rank.POD_BLOCKER)
def not_evictable(view: NodeView) -> Iterator[Found]:
    """A pod has the annotation `safe-to-evict` with the value `false` or `on-completion`."""
    return _blocked_by(view, "not-evictable", "on-completion")


@rule("node.pod-no-controller", applies_to=scopes.UNDER_CLUSTER_AUTOSCALER, rank=Rank.POD_BLOCKER + 1)
def no_controller(view: NodeView) -> Iterator[Found]:
    """A pod has no controller, or one that the autoscaler doesn't know."""
    return _blocked_by(view, "no-controller")


@rule("node.system-pod", applies_to=scopes.UNDER_CLUSTER_AUTOSCALER, rank=Rank.POD_BLOCKER + 2)
def system_pod(view: NodeView) -> Iterator[Found]:
    """A pod in kube-system has no disruption budget. From Cluster Autoscaler 1.33, that keeps the node for an hour
    only.
    """
    return _blocked_by(view, "system-pod")


@rule("node.pod-local-storage", applies_to=scopes.UNDER_CLUSTER_AUTOSCALER, rank=Rank.POD_BLOCKER + 3)
def local_storage(view: NodeView) -> Iterator[Found]:
    """A pod has a `hostPath`, or an `emptyDir` on disk."""
    return _blocked_by(view, "local-storage")


@rule("node.few-replicas", applies_to=scopes.UNDER_CLUSTER_AUTOSCALER, rank=Rank.POD_BLOCKER)
def few_replicas(view: NodeView) -> Iterator[Found]:
    """A pod's ReplicaSet has fewer replicas than `--min-replica-count`. No annotation on the pod overrides that."""
    for pod, every in view.blockers:
        if any(each.reason == "few-replicas" for each in every):
            counts = {"replicas": replicas_of_owner(view.world, pod), "fewest": view.options.rules.fewest_replicas}
            yield Found(Role.HOLDS, {"pod": pod.path, **counts}, subject=view.world.ref(pod))


def _blocked_by(view: NodeView, *reasons: str) -> Iterator[Found]:
    for pod, every in view.blockers:
        yield from (_finding(view, pod, each, every) for each in every if each.reason in reasons)


def _finding(view: NodeView, pod: Pod, blocker: Blocker, every: list[Blocker]) -> Found:
    owner, ref = pod.metadata.controller, view.world.ref(pod)
    facts = {
        "pod": pod.path,
        "workload": str(workload_of_pod(view.world, pod) or ""),
        "owner": f"{owner.kind} {owner.name}" if owner else None,
        "volumes": blocker.volumes,
        "annotation": f'{SAFE_TO_EVICT}: "{pod.metadata.annotations.get(SAFE_TO_EVICT, "")}"',
    }
    stays_anyway = view.is_needed or isinstance(view.destinations, Stranded)
    outlasts_annotation = any(each.reason in ("pdb", "few-replicas") for each in every)
    is_useful = not stays_anyway and blocker.reason != "on-completion" and not outlasts_annotation
    edits = remedies.for_blockers(view, pod, every) if is_useful else []
    until = pod.metadata.deletion_timestamp or blocker.until
    ends = until is not None or blocker.reason == "on-completion"
    commands = [wording.kubectl("delete", ref)] if owner is None and not ends else []
    role = Role.WAITS if ends else Role.HOLDS
    return Found(role, facts, subject=ref, edits=edits, commands=commands, ends_at=until)

"""Which workload a pod belongs to."""

from collections.abc import Mapping

from playbooks.model import Pod, Workload, kinds
from playbooks.model.kinds import Ref
from playbooks.model.meta import ObjectName, Owner
from playbooks.model.world import World

_TEMPLATE_HASHES = {"pod-template-hash": "Deployment", "rollouts-pod-template-hash": "Rollout"}


def top_owner(pod: Pod, replica_sets: Mapping[str, Workload]) -> Owner | None:
    owner = pod.metadata.controller
    if owner is None or owner.kind != "ReplicaSet":
        return owner
    if owner.name in replica_sets:
        return replica_sets[owner.name].metadata.controller or owner
    # A ReplicaSet that wasn't read is named after its owner and its template's hash.
    for label, kind in _TEMPLATE_HASHES.items():
        if (suffix := pod.metadata.labels.get(label)) and owner.name.endswith(f"-{suffix}"):
            return Owner(kind, owner.name.removesuffix(f"-{suffix}"))
    return owner


def belongs_to(pod: Pod, workload: ObjectName, replica_sets: Mapping[str, Workload]) -> bool:
    owners = (pod.metadata.controller, top_owner(pod, replica_sets))
    return any(owner and (owner.kind, owner.name) == (workload.kind, workload.name) for owner in owners)


def has_known_pod_owners(workload: ObjectName) -> bool:
    """A custom resource may own its pods through any chain, so none of them can be called foreign."""
    return kinds.known_kind(workload.kind, workload.api_version) is not None


def workload_of_pod(world: World, pod: Pod) -> Ref | None:
    """It reads nothing, and goes by the names that controllers give."""
    owner = top_owner(pod, {})
    return Ref(world.cluster, owner.kind, pod.namespace, owner.name) if owner else None


def owner_or_self(world: World, pod: Pod) -> Ref:
    """What a person would call it. ReplicaSets are read only where the names don't lead past one."""
    named = workload_of_pod(world, pod) or world.ref(pod)
    if named.kind != kinds.REPLICA_SET.name:
        return named
    replica_sets = world.derived(
        ("replica sets", pod.namespace), lambda: world.afresh().workloads_by_name(kinds.REPLICA_SET, pod.namespace)
    )
    owner = top_owner(pod, replica_sets)
    return Ref(world.cluster, owner.kind, pod.namespace, owner.name) if owner else named

"""Whether a NodePool can make a node for a pod. Upstream: controllers/provisioning/scheduling/scheduler.go."""

from collections import Counter
from collections.abc import Mapping, Sequence

from playbooks.controllers.karpenter import sizes
from playbooks.controllers.scheduler.fit import Host, requests_of, size, spelled, unmet_selectors, untolerated
from playbooks.controllers.scheduler.volumes import Mount, Storage
from playbooks.model import Pod
from playbooks.model.karpenter import POOL_LABEL, ClaimSpec, NodePool
from playbooks.model.placement import ZONE, Taint
from playbooks.model.selector import Requirement

_EBS_ZONES = (
    "topology.ebs.csi.aws.com/zone",
    "topology.ebs.csi.eks.amazonaws.com/zone",
    "failure-domain.beta.kubernetes.io/zone",
)
_WELL_KNOWN = (
    "kubernetes.io/arch",
    "kubernetes.io/os",
    "beta.kubernetes.io/",
    "node.kubernetes.io/",
    "topology.",
    "karpenter.sh/",
)
_OF_AUTO_MODE, _OF_ITS_OWN = ("eks.amazonaws.com/instance-", "eks.amazonaws.com/compute-type"), ("karpenter.",)


def unmet(pod: Pod, spec: ClaimSpec, labels: Mapping[str, str], mounts: Sequence[Mount]) -> list[Requirement]:
    """Of the pod's selectors and its volumes' zones, by a pool's template or by one claim."""
    places = (each for mount in mounts for each in _places(mount) if each.key in (ZONE, *_EBS_ZONES))
    zones = [Requirement(ZONE, "In", each.values) for each in places if each.operator == "In"]
    offered = [each for each in spec.requirements if each.key == ZONE]
    out_of_reach = (e for e in zones if not any(all(o.matches({ZONE: zone}) for o in offered) for zone in e.values))
    return [*_unmet_selectors(pod, spec, dict(labels)), *out_of_reach]


def unmet_by_pool(pod: Pod, pool: NodePool, mounts: Sequence[Mount]) -> list[Requirement]:
    template = pool.spec.template
    return unmet(pod, template.spec, template.metadata.labels | {POOL_LABEL: pool.name}, mounts)


def untolerated_of(pod: Pod, pool: NodePool) -> list[Taint]:
    return untolerated(pod.spec, Host("", {}, pool.spec.template.spec.taints, {}))


def refusal(pool: NodePool, pods: Sequence[Pod], storage: Storage) -> str:
    """Why the pool can make no working node for one of these pods, leaving its limits aside."""
    name = f"NodePool {pool.name}"
    if pool.metadata.deletion_timestamp:
        return f"{name} is being deleted"
    if pool.status.condition("Ready").is_false:
        return f"{name} isn't Ready"
    if pool.status.condition("NodeRegistrationHealthy").is_false:
        return f"the new nodes of {name} don't register"
    for pod in pods:
        if needs := unmet_by_pool(pod, pool, storage.mounts(pod)):
            return f"{pod.path} needs {spelled(needs[0])}, which {name} doesn't offer"
        if taints := untolerated_of(pod, pool):
            return f"{pod.path} doesn't tolerate the taint {taints[0]} of {name}"
        if resource := sizes.short_of(pool, requests_of(pod.spec)):
            return f"no instance type of {name} has the {resource} that {pod.path} asks for"
    return ""


def limit_in_the_way(pool: NodePool, needed: Mapping[str, int]) -> str:
    """A replacement starts before the old node goes, so for a while the pool has both."""
    least = Counter[str]({"nodes": 1000, "cpu": 1000 * sizes.cpu_range(pool)[0]}) | Counter(needed)
    if not (resource := pool.exceeded_limit(least)):
        return ""
    used, most = pool.status.resources.get(resource), pool.spec.limits[resource].text
    return f"NodePool {pool.name} uses {size(resource, used.milli if used else 0)} of its limit of {most} {resource}"


def _places(mount: Mount) -> list[Requirement]:
    terms = mount.reach.node_selector_terms if mount.reach else ()
    return [*mount.places, *(terms[0].match_expressions if len(terms) == 1 else ())]


def _unmet_selectors(pod: Pod, spec: ClaimSpec, labels: dict[str, str]) -> list[Requirement]:
    """A new node has the given labels, any value that the requirements allow, and the well-known labels."""
    terms, unknown = pod.spec.affinity.node_affinity.required, set()
    wanted = [Requirement(key, "In", (value,)) for key, value in pod.spec.node_selector.items()]
    wanted += (each for term in (terms.node_selector_terms if terms else ()) for each in term.match_expressions)
    well_known = _WELL_KNOWN + (_OF_AUTO_MODE if spec.is_auto_modes else _OF_ITS_OWN)
    for need in (each for each in wanted if each.key not in labels):
        limits = [each for each in spec.requirements if each.key == need.key]
        values = [value for each in (need, *limits) if each.operator == "In" for value in each.values]
        is_offered = bool(limits) or need.key.startswith(well_known)
        agreed = next((v for v in values if all(e.matches({need.key: v}) for e in (need, *limits))), None)
        if is_offered and agreed:
            labels[need.key] = agreed
        elif is_offered and not values:
            unknown.add(need.key)
    return unmet_selectors(pod.spec, Host("", labels, (), {}, frozenset(unknown)))

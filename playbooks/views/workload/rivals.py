"""Other HPAs that select the same pods, which stops them all."""

import re
from collections.abc import Sequence

from playbooks.model import Hpa, Pod, Unread, Workload, World, kinds, or_empty


def rivals_of(world: World, hpa: Hpa, pods: Sequence[Pod]) -> list[str]:
    hpas = world.hpas(hpa.namespace)
    others = [other for other in or_empty(hpas) if other.name != hpa.name and not other.cannot_find_target]
    target = hpa.spec.scale_target_ref
    unlike = list({tuple(pod.metadata.labels.items()): pod for pod in pods}.values())
    found = {e.name for e in others if e.targets(target.kind, target.name) or _selects(world, e, unlike)}

    active = hpa.status.condition("ScalingActive")
    if active.reason == "AmbiguousSelector":
        named = set(re.findall(rf"{re.escape(hpa.namespace)}/([\w.-]+)", active.message.partition("HPAs:")[2]))
        is_list_whole = not world.is_partial and not isinstance(hpas, Unread)
        found |= named & {other.name for other in others} if is_list_whole else named - {hpa.name}
    return sorted(found)


def _selects(world: World, hpa: Hpa, pods: Sequence[Pod]) -> bool:
    workload = _target_of(world, hpa) if pods else None
    # The controller never gets as far as the selector of a target at zero.
    if workload is None or workload.spec.selector is None or workload.spec.replicas == 0:
        return False
    return any(workload.spec.selector.matches(pod.metadata.labels) for pod in pods)


def _target_of(world: World, hpa: Hpa) -> Workload | None:
    target = hpa.spec.scale_target_ref
    if kind := kinds.known_kind(target.kind, target.api_version):
        # One list a kind, so that calls don't grow with the HPAs in the namespace.
        return world.workloads_by_name(kind, hpa.namespace).get(target.name)
    workload = world.workload(hpa.namespace, target)
    return workload if isinstance(workload, Workload) else None

"""Other HPAs that select the same pods, which stops them all."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from playbooks.model import Hpa, Pod, Unread, Workload, World, kinds, or_empty
from playbooks.model.selector import SelectorIndex


class _Scalers(NamedTuple):
    """A namespace's HPAs that have found their targets."""

    names: set[str]
    by_target: Mapping[str, Sequence[Hpa]]
    by_selector: SelectorIndex[str]
    gaps: Sequence[Unread]


def rivals_of(world: World, hpa: Hpa, pods: Sequence[Pod]) -> list[str]:
    hpas = world.hpas(hpa.namespace)
    target, scalers = hpa.spec.scale_target_ref, _scalers_in(world, hpa.namespace, with_selectors=bool(pods))
    unlike = {tuple(pod.metadata.labels.items()): pod.metadata.labels for pod in pods}.values()
    found = {each.name for each in scalers.by_target.get(target.name, ()) if each.targets(target.kind, target.name)}
    found.update(name for labels in unlike for name in scalers.by_selector.selecting(labels))
    found.discard(hpa.name)
    active = hpa.status.condition("ScalingActive")
    if active.reason == "AmbiguousSelector":
        named = set(re.findall(rf"{re.escape(hpa.namespace)}/([\w.-]+)", active.message.partition("HPAs:")[2]))
        is_list_whole = not world.is_partial and not isinstance(hpas, Unread)
        found |= (named & scalers.names if is_list_whole else named) - {hpa.name}
    return sorted(found)


def _scalers_in(world: World, namespace: str, *, with_selectors: bool) -> _Scalers:
    """The answers of a scan share this, and each lists what it had to do without."""
    scalers = world.derived(
        ("scalers", namespace, with_selectors), lambda: _read(world.afresh(), namespace, with_selectors)
    )
    for gap in scalers.gaps:
        world.lacks(gap)
    return scalers


def _read(world: World, namespace: str, with_selectors: bool) -> _Scalers:
    hpas, by_target = (
        [each for each in or_empty(world.hpas(namespace)) if not each.cannot_find_target],
        defaultdict(list),
    )
    for each in hpas:
        by_target[each.spec.scale_target_ref.name].append(each)
    targets = [(_target_of(world, each), each.name) for each in hpas] if with_selectors and len(hpas) > 1 else []
    # The controller never gets as far as the selector of a target at zero.
    selectors = ((each.spec.selector, name) for each, name in targets if each and each.spec.replicas != 0)
    return _Scalers({each.name for each in hpas}, by_target, SelectorIndex(selectors), world.unread)


def _target_of(world: World, hpa: Hpa) -> Workload | None:
    target = hpa.spec.scale_target_ref
    if kind := kinds.known_kind(target.kind, target.api_version):
        # One list a kind, so that calls don't grow with the HPAs in the namespace.
        return world.workloads_by_name(kind, hpa.namespace).get(target.name)
    workload = world.workload(hpa.namespace, target)
    return workload if isinstance(workload, Workload) else None

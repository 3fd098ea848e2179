"""Whether one new node could do the work of some for less. Upstream: controllers/disruption/consolidation.go.

Karpenter compares the prices of every type. Here only the sizes of a node's own family are compared, since within a
family the price is known to follow the size.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from playbooks.controllers.karpenter.settings import Settings
from playbooks.controllers.scheduler.fit import Host, requests_of, unmet_selectors
from playbooks.model import Node, Pod
from playbooks.model.karpenter import CAPACITY_TYPE, INSTANCE_TYPE, NodePool, PoolRequirement
from playbooks.model.quantity import MEBIBYTE

FEWEST_SPOT_TYPES = 15
USUAL_SIZES = ("large", "xlarge", "2xlarge", "4xlarge", "8xlarge", "12xlarge", "16xlarge")
# What the system keeps of a node's memory, at about the most that it does on a small one.
RESERVED_MEMORY, RESERVED_CPU = 0.15, 100
_SIZE = re.compile(r"[\w-]+\.(?:(large)|(\d{0,3})xlarge)")
_PREFIXES = ("karpenter.k8s.aws/instance-", "eks.amazonaws.com/instance-")


@dataclass(frozen=True)
class Swap:
    replacement: str = ""  # a cheaper type that would do
    obstacle: str = ""  # needed, barred, min-values, spot-gate, spot-variety or unknown
    is_certain: bool = False  # the pool's requirements or a setting leave no other type that might do
    barred: str = ""  # a cheaper type that would do, and that the pool doesn't allow


def cpus_of(instance_type: str) -> int | None:
    found = _SIZE.fullmatch(instance_type)
    if found is None:
        return None
    return 2 if found[1] else 4 * int(found[2] or 1)


def swap(
    nodes: Sequence[Node], pods: Sequence[Pod], daemons: Sequence[Pod], pool: NodePool, settings: Settings
) -> Swap:
    """`pods` are those that fit on no other node, and `daemons` those that the new node would run too."""
    own, listed = nodes[0].metadata.labels.get(INSTANCE_TYPE, ""), _listed_types(pool)
    is_spot = all(node.metadata.labels.get(CAPACITY_TYPE) == "spot" for node in nodes) and _allows(
        pool, {CAPACITY_TYPE: "spot"}
    )
    is_closed = listed is not None and all(_family(each) == _family(own) for each in listed)
    price = sum(cpus_of(node.metadata.labels.get(INSTANCE_TYPE, "")) or 0 for node in nodes)
    sizes = [host for host in _sizes(nodes[0], listed or ()) if (cpus_of(host.name) or 0) < price]
    fitting = [host for host in sizes if _holds(host, pods, daemons)]
    allowed = [host.name for host in fitting if _allows(pool, host.labels)]
    if not price or nodes[0].gpus:
        return (
            Swap(obstacle="spot-gate", is_certain=True)
            if is_spot and settings.swaps_spot is False
            else Swap(obstacle="unknown")
        )
    if not fitting:
        return Swap(obstacle="needed", is_certain=is_closed)
    if is_spot and settings.swaps_spot is False:
        return Swap(obstacle="spot-gate", is_certain=True)
    if not allowed:
        return Swap(obstacle="barred", is_certain=is_closed, barred=fitting[0].name)
    # Types of other families may be cheaper too, and then count.
    most = len(allowed) + sum(_family(each) != _family(own) for each in listed) if listed else None
    if most is not None and most < max((each.min_values for each in _on_type(pool)), default=0):
        return Swap(obstacle="min-values", is_certain=True)
    if is_spot and len(nodes) == 1 and most is not None and most < FEWEST_SPOT_TYPES:
        return Swap(obstacle="spot-variety", is_certain=True)
    return Swap(replacement=allowed[0])


def largest_listed(pool: NodePool) -> int | None:
    """The most vCPUs that a node of this pool can have, where it lists its types."""
    sizes = [cpus_of(each) for each in _listed_types(pool) or ()]
    return max(filter(None, sizes)) if sizes and all(sizes) else None


def _on_type(pool: NodePool) -> list[PoolRequirement]:
    return [each for each in pool.spec.template.spec.requirements if each.key == INSTANCE_TYPE]


def _listed_types(pool: NodePool) -> Sequence[str] | None:
    return next((each.values for each in _on_type(pool) if each.operator == "In"), None)


def _family(instance_type: str) -> str:
    return instance_type.partition(".")[0]


def _sizes(node: Node, listed: Sequence[str]) -> Iterator[Host]:
    """The node as it would be in each size of its family, the smallest first."""
    own = node.metadata.labels.get(INSTANCE_TYPE, "")
    names = {*(f"{_family(own)}.{size}" for size in USUAL_SIZES), *(e for e in listed if _family(e) == _family(own))}
    for cpus, name in sorted((cpus, name) for name in names if (cpus := cpus_of(name))):
        memory = node.capacity_of("memory") * cpus // (cpus_of(own) or cpus)
        # A node reports a little less memory than its type has, and types have whole GiB.
        figures = {"size": name.partition(".")[2], "cpu": cpus, "memory": -(-memory // (1024 * MEBIBYTE)) * 1024}
        labels = {f"{prefix}{key}": str(value) for prefix in _PREFIXES for key, value in figures.items()}
        room = {"cpu": cpus * 1000 - RESERVED_CPU, "memory": int(memory * (1 - RESERVED_MEMORY))}
        yield Host(name, {**node.metadata.labels, **labels, INSTANCE_TYPE: name}, (), room)


def _holds(host: Host, pods: Sequence[Pod], daemons: Sequence[Pod]) -> bool:
    asked = sum((requests_of(pod.spec) for pod in (*pods, *daemons)), Counter[str]())
    return all(asked[name] <= room for name, room in host.room.items()) and not any(
        unmet_selectors(pod.spec, host) for pod in pods
    )


def _allows(pool: NodePool, labels: Mapping[str, str]) -> bool:
    """A requirement on a label that the node doesn't show is taken to be met, since the pool made that node."""
    return all(each.matches(labels) for each in pool.spec.template.spec.requirements if each.key in labels)

"""Whether one new node could do the work of some for less. Upstream: controllers/disruption/consolidation.go.

Karpenter compares the prices of every type. Here only the sizes of a node's own family are compared, since within a
family the price is known to follow the size.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from playbooks.controllers.karpenter import templates
from playbooks.controllers.karpenter.settings import Settings
from playbooks.controllers.karpenter.sizes import (
    PREFIXES,
    cpus_of,
    family_of,
    listed_families,
    listed_types,
    usual_pod_limit,
)
from playbooks.controllers.scheduler.fit import Host, requests_of, unmet_selectors
from playbooks.controllers.scheduler.volumes import Storage
from playbooks.model import Node, Pod
from playbooks.model.karpenter import CAPACITY_TYPE, INSTANCE_TYPE, NodePool
from playbooks.model.quantity import MEBIBYTE

FEWEST_SPOT_TYPES = 15
USUAL_SIZES = ("large", "xlarge", "2xlarge", "4xlarge", "8xlarge", "12xlarge", "16xlarge")
# What the system keeps of a node's memory, at about the most that it does on a small one.
RESERVED_MEMORY, RESERVED_CPU = 0.15, 100


@dataclass(frozen=True)
class Swap:
    replacement: str = ""  # a cheaper type that would do
    obstacle: str = ""  # needed, barred, min-values, spot-gate, spot-variety, pool or unknown
    is_certain: bool = False  # the pool's requirements or a setting leave no other type that might do
    barred: str = ""  # a cheaper type that would do, and that the pool doesn't allow
    refusal: str = ""  # for the obstacle `pool`: why it can make no node for these pods


class Wanted(NamedTuple):
    """One new node in the place of some."""

    nodes: Sequence[Node]
    pods: Sequence[Pod]  # those that fit on no other node
    daemons: Sequence[Pod]  # those that the new node would run too


def swap(wanted: Wanted, pools: Sequence[NodePool], settings: Settings, storage: Storage) -> Swap:
    """Any pool may make the new node. The first is the nodes' own, and its obstacle is the one to tell."""
    own, *others = (_in_pool(wanted, pool, settings, storage) for pool in pools)
    if found := next((each for each in (own, *others) if each.replacement), None):
        return found
    return replace(own, is_certain=all(each.is_certain for each in (own, *others)))


def _in_pool(wanted: Wanted, pool: NodePool, settings: Settings, storage: Storage) -> Swap:
    nodes, refusal = wanted.nodes, templates.refusal(pool, wanted.pods, storage)
    are_spot = all(node.metadata.labels.get(CAPACITY_TYPE) == "spot" for node in nodes)
    is_spot = are_spot and _allows(pool, {CAPACITY_TYPE: "spot"})
    is_closed = listed_families(pool) == {family_of(_type_of(nodes[0]))}
    price = 0 if nodes[0].gpus else sum(cpus_of(_type_of(node)) or 0 for node in nodes)
    cheaper = [host for host in _sizes(nodes[0], listed_types(pool) or ()) if (cpus_of(host.name) or 0) < price]
    fitting = [host for host in cheaper if _holds(host, wanted.pods, wanted.daemons)]
    allowed = [host.name for host in fitting if _allows(pool, host.labels)]
    if price and not fitting:
        return Swap(obstacle="needed", is_certain=is_closed or bool(refusal))
    if is_spot and settings.swaps_spot is False:
        return Swap(obstacle="spot-gate", is_certain=True)
    if refusal:
        return Swap(obstacle="pool", is_certain=True, refusal=refusal)
    if not price:
        return Swap(obstacle="unknown")
    if not allowed:
        return Swap(obstacle="barred", is_certain=is_closed, barred=fitting[0].name)
    if limit := templates.limit_in_the_way(pool, {"cpu": 1000 * (cpus_of(allowed[0]) or 0)}):
        return Swap(obstacle="pool", is_certain=True, refusal=f"{limit}, and a replacement has to start first")
    return _if_varied_enough(pool, allowed, needs_variety=is_spot and len(nodes) == 1)


def _if_varied_enough(pool: NodePool, allowed: Sequence[str], *, needs_variety: bool) -> Swap:
    """Types of other families may be cheaper too, and then count."""
    family, listed = family_of(allowed[0]), listed_types(pool)
    most: float = len(allowed) if listed_families(pool) == {family} else math.inf
    if listed:
        most = len(allowed) + sum(family_of(each) != family for each in listed)
    if any(most < each.min_values for each in pool.spec.template.spec.requirements if each.key == INSTANCE_TYPE):
        return Swap(obstacle="min-values", is_certain=True)
    if needs_variety and most < FEWEST_SPOT_TYPES:
        return Swap(obstacle="spot-variety", is_certain=True)
    return Swap(replacement=allowed[0])


def _type_of(node: Node) -> str:
    return node.metadata.labels.get(INSTANCE_TYPE, "")


def _sizes(node: Node, listed: Sequence[str]) -> Iterator[Host]:
    """The node as it would be in each size of its family, the smallest first."""
    own, most_pods = _type_of(node), node.capacity_of("pods") // 1000
    has_usual_limit = most_pods == usual_pod_limit(cpus_of(own) or 0)
    names = {
        *(f"{family_of(own)}.{size}" for size in USUAL_SIZES),
        *(e for e in listed if family_of(e) == family_of(own)),
    }
    for cpus, name in sorted((cpus, name) for name in names if (cpus := cpus_of(name))):
        memory = node.capacity_of("memory") * cpus // (cpus_of(own) or cpus)
        # A node reports a little less memory than its type has, and types have whole GiB.
        figures = {"size": name.partition(".")[2], "cpu": cpus, "memory": -(-memory // (1024 * MEBIBYTE)) * 1024}
        labels = {f"{prefix}{key}": str(value) for prefix in PREFIXES for key, value in figures.items()}
        room = {"cpu": cpus * 1000 - RESERVED_CPU, "memory": int(memory * (1 - RESERVED_MEMORY))}
        room |= {"pods": 1000 * usual_pod_limit(cpus)} if has_usual_limit else {}
        yield Host(name, {**node.metadata.labels, **labels, INSTANCE_TYPE: name}, (), room)


def _holds(host: Host, pods: Sequence[Pod], daemons: Sequence[Pod]) -> bool:
    asked = sum((requests_of(pod.spec) for pod in (*pods, *daemons)), Counter[str]())
    return all(asked[name] <= room for name, room in host.room.items()) and not any(
        unmet_selectors(pod.spec, host) for pod in pods
    )


def _allows(pool: NodePool, labels: Mapping[str, str]) -> bool:
    """A requirement on a label that the node doesn't show is taken to be met, since the pool made that node."""
    return all(each.matches(labels) for each in pool.spec.template.spec.requirements if each.key in labels)

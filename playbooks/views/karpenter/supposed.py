"""The cluster as it would be with other disruption settings in one NodePool."""

from collections.abc import Sequence
from typing import Any, cast

from msgspec.structs import replace

from playbooks.model import kinds
from playbooks.model.karpenter import POOL_LABEL, Disruption, NodePool
from playbooks.model.kinds import Kind
from playbooks.model.meta import FieldManager, Resource
from playbooks.model.selector import EVERYTHING, Selector
from playbooks.model.unread import Gone, Unread
from playbooks.model.world import Source, World
from playbooks.views.karpenter.loop import move_of
from playbooks.views.karpenter.node import KarpenterNode


def with_disruption(world: World, pool: NodePool, disruption: Disruption) -> World:
    edit = FieldManager("what-if", world.now, {"f:spec": {}})
    metadata = replace(pool.metadata, managed_fields=(edit,))
    changed = replace(pool, spec=replace(pool.spec, disruption=disruption), metadata=metadata)
    return world.through(cast(Source, _WithPool(world.source, changed)), world.account.source)


def consolidated(world: World, pool: str) -> list[str]:
    """The pool's nodes that the replay removes or swaps, sooner or later."""
    if isinstance(nodes := world.nodes(), Unread):
        raise Gone("the list of nodes", nodes)
    going = []
    for node in (KarpenterNode(world, each) for each in nodes if each.metadata.labels.get(POOL_LABEL) == pool):
        move = move_of(node) if node.is_free_but_for_timers else None
        if isinstance(move, Unread):
            raise Gone("where the pods would fit", move)
        if move and move.is_possible and (not move.rivalry or node.node.name in move.rivalry.likeliest):
            going.append(node.node.name)
    return going


class _WithPool:
    """The same source, with one NodePool as it would be."""

    def __init__(self, source: Source, pool: NodePool) -> None:
        self._source, self._pool = source, pool

    def __getattr__(self, name: str) -> Any:
        return getattr(self._source, name)

    def list(
        self, kind: Kind, namespace: str, selector: Selector = EVERYTHING, name: str = ""
    ) -> Sequence[Resource] | Unread:
        found = self._source.list(kind, namespace, selector, name)
        if kind is not kinds.NODE_POOL or isinstance(found, Unread):
            return found
        return [self._pool if each.name == self._pool.name else each for each in found]

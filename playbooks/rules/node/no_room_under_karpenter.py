"""`node.no-room` again, for Karpenter. It can swap a node for a cheaper one, so want of room alone holds nothing."""

from collections.abc import Iterator
from datetime import timedelta

from playbooks.controllers.karpenter.consolidation import UNINITIALIZED, Move
from playbooks.controllers.scheduler.layout import Stranded
from playbooks.rules import Found, Role, scopes
from playbooks.rules.karpenter.not_initialized import STARTING_SECONDS
from playbooks.rules.node.no_room import no_room
from playbooks.views.autoscaler.options import DEFAULT_THRESHOLD
from playbooks.views.karpenter.consolidation import is_stranded, nodes_named
from playbooks.views.node.view import NodeView

TEMPLATE = "node/no_room_under_karpenter.jinja"


def no_room_at_any_price(view: NodeView) -> Iterator[Found]:
    yield from by_a_constraint(view)
    yield from by_karpenters_own_rules(view)


@no_room.also(scopes.DRIFTED_NODE)
def by_a_fault(view: NodeView) -> Iterator[Found]:
    """No new node would take the pod either."""
    if isinstance(view.destinations, Stranded) and view.destinations.fault:
        yield from no_room(view)


@no_room.also(scopes.UNDER_KARPENTER)
def by_a_constraint(view: NodeView) -> Iterator[Found]:
    yield from by_a_fault(view)
    if _is_idle_and_stranded(view) and isinstance(view.move, Move) and not view.move.is_by_preference:
        yield from (each for each in no_room(view) if each.facts["constraints"])


@no_room.also(scopes.UNDER_KARPENTER, template=TEMPLATE)
def by_karpenters_own_rules(view: NodeView) -> Iterator[Found]:
    move = view.move
    if not isinstance(move, Move) or not isinstance(move.destinations, Stranded):
        return
    pod, now = move.destinations.pod, view.world.now
    facts, subject = {"pod": pod.path}, view.world.ref(pod)
    if names := move.only_room(UNINITIALIZED):
        joined = max(
            filter(None, (each.node.metadata.creation_timestamp for each in nodes_named(view, names))), default=None
        )
        due = joined + timedelta(seconds=STARTING_SECONDS) if joined else now
        told = facts | {"cause": "uninitialized", "nodes": names}
        yield Found(Role.WAITS, told, subject, ends_at=due) if due > now else Found(Role.HOLDS, told, subject)
    elif move.is_by_preference and _is_idle_and_stranded(view):
        obstacles = (each for found in move.destinations.obstacles.values() for each in found)
        wishes = [each.text for each in obstacles if each.kind in ("anti-affinity", "affinity", "spread", "selector")]
        yield Found(Role.HOLDS, facts | {"cause": "preference", "constraints": wishes[:1]}, subject)


def _is_idle_and_stranded(view: NodeView) -> bool:
    return view.utilization.own_share <= DEFAULT_THRESHOLD and is_stranded(view)

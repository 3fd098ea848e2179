from collections.abc import Iterator

from playbooks.controllers.karpenter.consolidation import Move
from playbooks.controllers.scheduler.layout import Stranded
from playbooks.model.karpenter import INSTANCE_TYPE
from playbooks.rules import Found, Rank, Role, any_finding, rule, scopes
from playbooks.rules.node.no_room import MOSTLY_IDLE
from playbooks.rules.node.no_room_under_karpenter import no_room_at_any_price
from playbooks.views.autoscaler.options import DEFAULT_THRESHOLD
from playbooks.views.karpenter.consolidation import is_stranded, refusal_to_swap
from playbooks.views.node.view import NodeView

# Karpenter's words for the obstacles that the replay knows.
_SAID = {
    "is disabled": "spot-gate",
    "cheaper instance type options": "spot-variety",
    "minValues": "min-values",
    "would schedule": "pool",
}


@rule("karpenter.no-cheaper", applies_to=scopes.UNDER_KARPENTER, rank=Rank.REMOVAL_BLOCKER + 3)
def no_cheaper(view: NodeView) -> Iterator[Found]:
    """The node's pods fit on no other node, and no cheaper one can take its place. That is held if they request 25% of
    it or less, or 50% where a setting is the reason. It is stated as a fact only on Karpenter's own word, or where
    the NodePool's requirements or the Spot-to-Spot gate leave no doubt.
    """
    stranded, said = view.destinations, refusal_to_swap(view)
    if view.karpenter.is_empty or (isinstance(stranded, Stranded) and stranded.fault):
        return  # no new node would take such a pod, at any price
    # Where the replay found an obstacle, the end of a timer or of a budget's window won't remove it.
    is_lasting = isinstance(view.move, Move) and view.move.swap.obstacle != "unknown"
    if said or (is_stranded(view) and (is_lasting or view.utilization.own_share > DEFAULT_THRESHOLD)):
        found = _finding(view, said)
        is_setting = found.facts["obstacle"] in _SAID.values()
        if (found.role is Role.HOLDS and (said or is_setting)) or not any(no_room_at_any_price(view)):
            yield found


@no_cheaper.also(scopes.UNDER_KARPENTER, unless=any_finding())
def as_the_only_explanation(view: NodeView) -> Iterator[Found]:
    if is_stranded(view):
        yield _finding(view, None)


def _finding(view: NodeView, said: str | None) -> Found:
    stranded, share = view.destinations, view.utilization.own_share
    swap = view.move.swap if isinstance(view.move, Move) else Move({}).swap
    obstacle = next((name for words, name in _SAID.items() if words in (said or "")), swap.obstacle)
    is_spot = view.labels.get("karpenter.sh/capacity-type") == "spot"
    facts = {
        "said": said,
        "obstacle": obstacle,
        "is_gated": obstacle == "spot-gate",
        "is_certain": bool(said) or swap.is_certain,
        "may_be_gated": is_spot and not obstacle and view.karpenter.settings.swaps_spot is None,
        "refusal": swap.refusal,
        "smaller": swap.barred or swap.replacement,
        "pod": stranded.pod.path if isinstance(stranded, Stranded) else None,
        "own_percent": round(share * 100),
        "instance_type": view.labels.get(INSTANCE_TYPE, "its type"),
    }
    is_wasteful = share <= (DEFAULT_THRESHOLD if obstacle in _SAID.values() else MOSTLY_IDLE)
    return Found(Role.HOLDS if is_wasteful else Role.EXPLAINS, facts)

from collections.abc import Iterator

from playbooks.controllers.scheduler.layout import Stranded
from playbooks.rules import Found, Rank, Role, any_finding, rule, scopes
from playbooks.rules.node.no_room import MOSTLY_IDLE, no_room_at_any_price
from playbooks.views.autoscaler.options import DEFAULT_THRESHOLD
from playbooks.views.node.view import NodeView

_NO_SWAP = ("cheaper", "Can't remove without creating", "SpotToSpotConsolidation")
_VERDICTS = ("Unconsolidatable", "DisruptionBlocked")


@rule("karpenter.no-cheaper", applies_to=scopes.UNDER_KARPENTER, rank=Rank.REMOVAL_BLOCKER + 3)
def no_cheaper(view: NodeView) -> Iterator[Found]:
    """The node's pods fit on no other node, and Karpenter finds no cheaper one. That is held if they request 25% of
    it or less, or 50% where the Spot-to-Spot gate is the reason.
    """
    stranded = view.destinations
    if not view.work or (isinstance(stranded, Stranded) and stranded.fault):
        return  # no new node would take such a pod, at any price
    is_busy = isinstance(stranded, Stranded) and view.utilization.own_share > DEFAULT_THRESHOLD
    if _said(view) or is_busy:
        found = _finding(view)
        if found.role is Role.HOLDS or not any(no_room_at_any_price(view)):
            yield found


@no_cheaper.also(scopes.UNDER_KARPENTER, unless=any_finding())
def as_the_only_explanation(view: NodeView) -> Iterator[Found]:
    if isinstance(view.destinations, Stranded) and not view.destinations.fault:
        yield _finding(view)


def _said(view: NodeView) -> str | None:
    """Karpenter's latest word, if no pod has come or gone since."""
    latest = next((each for each in reversed(view.events) if each.reason in _VERDICTS), None)
    changed = view.claim.status.last_pod_event_time if view.claim else None
    if latest is None or (changed and latest.last_seen and latest.last_seen < changed):
        return None
    return latest.message if any(words in latest.message for words in _NO_SWAP) else None


def _finding(view: NodeView) -> Found:
    said, stranded, share = _said(view), view.destinations, view.utilization.own_share
    is_gated = "SpotToSpotConsolidation" in (said or "")
    facts = {
        "said": said,
        "is_gated": is_gated,
        "pod": stranded.pod.path if isinstance(stranded, Stranded) else None,
        "own_percent": round(share * 100),
        "instance_type": view.labels.get("node.kubernetes.io/instance-type", "its type"),
    }
    is_wasteful = share <= (DEFAULT_THRESHOLD if is_gated else MOSTLY_IDLE)
    return Found(Role.HOLDS if is_wasteful else Role.EXPLAINS, facts)

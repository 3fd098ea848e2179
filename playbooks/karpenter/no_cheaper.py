from collections.abc import Iterator

from playbooks.controllers.scheduler.layout import Stranded
from playbooks.model.report import Finding, Role
from playbooks.node_findings import finding
from playbooks.nodes.no_room import MOSTLY_IDLE
from playbooks.views.autoscaler.options import DEFAULT_THRESHOLD
from playbooks.views.node.view import NodeView

_NO_SWAP = ("cheaper", "Can't remove without creating", "SpotToSpotConsolidation")
_VERDICTS = ("Unconsolidatable", "DisruptionBlocked")


def no_cheaper(view: NodeView, *, is_all_that_is_left: bool) -> Iterator[Finding]:
    """Its pods fit on no other node, and Karpenter finds no cheaper one to swap it for. Prices are known only to it."""
    latest = next((each for each in reversed(view.events) if each.reason in _VERDICTS), None)
    changed = view.claim.status.last_pod_event_time if view.claim else None
    is_current = latest is not None and not (changed and latest.last_seen and latest.last_seen < changed)
    told = [latest.message] if latest and is_current else []
    said = next((each for each in told if any(words in each for words in _NO_SWAP)), None)
    stranded, share = view.destinations, view.utilization.own_share
    is_busy = isinstance(stranded, Stranded) and share > DEFAULT_THRESHOLD
    if not view.work or not (said or is_busy or (is_all_that_is_left and isinstance(stranded, Stranded))):
        return
    is_gated = "SpotToSpotConsolidation" in (said or "")
    facts = {
        "said": said,
        "is_gated": is_gated,
        "pod": stranded.pod.path if isinstance(stranded, Stranded) else None,
        "own_percent": round(share * 100),
        "instance_type": view.labels.get("node.kubernetes.io/instance-type", "its type"),
    }
    is_wasteful = share <= (DEFAULT_THRESHOLD if is_gated else MOSTLY_IDLE)
    yield finding(view, "karpenter.no-cheaper", Role.HOLDS if is_wasteful else Role.EXPLAINS, facts)

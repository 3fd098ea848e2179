"""Runs the rules for a node that Cluster Autoscaler would remove, in the order in which it checks."""

from playbooks.autoscaler.absent import absent
from playbooks.autoscaler.cooldown import cooldown, latest_pause
from playbooks.autoscaler.denied import denied
from playbooks.autoscaler.halted import halted
from playbooks.autoscaler.scale_down_off import scale_down_off
from playbooks.model.report import Finding, Role
from playbooks.model.unread import Unread
from playbooks.nodes.cluster_minimum import cluster_minimum
from playbooks.nodes.drain_stuck import drain_stuck, failing_drains
from playbooks.nodes.group_at_min import group_at_min
from playbooks.nodes.no_room import no_room
from playbooks.nodes.not_autoscaled import not_autoscaled
from playbooks.nodes.pdb import pdb
from playbooks.nodes.pods import unevictable_pods
from playbooks.nodes.scale_down_disabled import scale_down_disabled
from playbooks.nodes.unneeded_timer import unneeded_timer
from playbooks.nodes.utilization import utilization
from playbooks.views.autoscaler.view import has_karpenter
from playbooks.views.node.view import DRAINING_TAINT, UNNEEDED_TAINT, NodeView

OF_THE_NODE = (group_at_min, cluster_minimum, scale_down_disabled, utilization, unevictable_pods, pdb)
OF_THE_AUTOSCALER = (scale_down_off, halted, cooldown)
_ONLY_CORROBORATING = ("the autoscaler's log", "events", "configmaps")


def of_leaving_node(view: NodeView) -> list[Finding]:
    """Once removal has begun, only what blocks that is a finding."""
    autoscaler = view.autoscaler
    refused = denied(autoscaler, view.ref, view.events) if autoscaler else ()
    is_its_drain = any(taint.key == DRAINING_TAINT for taint in view.node.spec.taints)
    down = absent(view.world, autoscaler, view.ref) if autoscaler and is_its_drain else ()
    return [*refused, *down, *pdb(view), *drain_stuck(view)]


def of_staying_node(view: NodeView) -> list[Finding]:
    if unmanaged := list(not_autoscaled(view)):
        return unmanaged
    found = [each for rule in OF_THE_NODE for each in rule(view)]
    if all(each.code != "node.utilization" or each.role is Role.HOLDS for each in found):
        found += no_room(view)
    found += _of_the_autoscaler(view)
    if any(each.role is Role.EXPLAINS for each in found):
        # The node is needed, so nothing else holds it.
        return [each if each.role is Role.EXPLAINS else each.as_note() for each in found]
    if not any(each.role is Role.HOLDS for each in found):
        found += failing_drains(view)
    pauses = [each for each in found if each.code == "autoscaler.cooldown"]
    if len(pauses) < len(found):
        is_held = any(each.role is Role.HOLDS for each in found)
        return [each.as_note() if each in pauses and is_held else each for each in found]
    if _is_all_read(view):
        pause = latest_pause(view, view.autoscaler) if view.autoscaler else None
        return [*found, *unneeded_timer(view, pause[0] if pause else None)]
    return [each.as_note() for each in found]


def can_hide_a_blocker(unread: Unread) -> bool:
    return unread.is_failure and unread.source not in _ONLY_CORROBORATING


def _of_the_autoscaler(view: NodeView) -> list[Finding]:
    autoscaler = view.autoscaler
    if isinstance(view.autoscaler_read, Unread) or (autoscaler is None and has_karpenter(view.world)):
        return []
    down = list(absent(view.world, autoscaler, view.ref))
    if autoscaler is None:
        return down
    stops = down or [each for rule in OF_THE_AUTOSCALER for each in rule(view, autoscaler)]
    return [*denied(autoscaler, view.ref, view.events), *stops]


def _is_all_read(view: NodeView) -> bool:
    """Enough to say that nothing blocks it. The autoscaler's own mark says so too; files may lack the rest."""
    if isinstance(view.pods, Unread):
        return view.marked_at(UNNEEDED_TAINT) is not None
    has_failed = any(map(can_hide_a_blocker, view.world.unread))
    return view.marked_at(UNNEEDED_TAINT) is not None or (view.autoscaler is not None and not has_failed)

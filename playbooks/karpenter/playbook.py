"""Runs the rules for a node of Karpenter's. It has no utilization threshold, and doesn't mind local storage."""

from dataclasses import replace

from playbooks import wording
from playbooks.controllers.scheduler.layout import Stranded
from playbooks.karpenter.absent import karpenter_absent
from playbooks.karpenter.budget import budget
from playbooks.karpenter.do_not_disrupt import do_not_disrupt
from playbooks.karpenter.no_cheaper import no_cheaper
from playbooks.karpenter.not_initialized import not_initialized
from playbooks.karpenter.policy import policy
from playbooks.karpenter.timer import due, timer
from playbooks.model.report import Finding, Role
from playbooks.model.unread import Unread
from playbooks.nodes.drain_stuck import drain_stuck
from playbooks.nodes.no_room import no_room
from playbooks.nodes.pdb import pdb
from playbooks.views.autoscaler.options import DEFAULT_THRESHOLD
from playbooks.views.node.view import NodeView

BLOCKERS = (not_initialized, do_not_disrupt, pdb, policy, budget)


def of_karpenters_node(view: NodeView) -> list[Finding]:
    found = [*karpenter_absent(view.world, view.ref), *(each for rule in BLOCKERS for each in rule(view))]
    if any(each.code == "karpenter.not-initialized" for each in found):
        return found
    if not any(each.code == "karpenter.policy" for each in found):
        found += timer(view)
    if isinstance(view.destinations, Stranded) and view.destinations.fault:
        found += no_room(view)  # no new node would take the pod, at any price
    else:
        is_busy = view.utilization.own_share > DEFAULT_THRESHOLD
        constrained = [] if is_busy else [each for each in no_room(view) if each.facts["constraints"]]
        priced = list(no_cheaper(view, is_all_that_is_left=not found and not constrained))
        found += [*constrained, *(each for each in priced if not constrained or each.role is Role.HOLDS)]
    if any(each.role is Role.EXPLAINS for each in found):
        # The node is needed, so nothing else holds it.
        return [each if each.role is Role.EXPLAINS else each.as_note() for each in found]
    is_unread = isinstance(view.pods, Unread) or isinstance(view.destinations, Unread)
    return found or ([] if is_unread else list(due(view)))


def of_karpenters_leaving_node(view: NodeView) -> list[Finding]:
    """A terminationGracePeriod puts an end to whatever blocks the drain."""
    found, end = [*do_not_disrupt(view), *pdb(view), *drain_stuck(view)], view.forced_end
    if end and end > view.world.now:
        told = f"Karpenter ends it at {wording.moment(end, view.world.now)} in any case (terminationGracePeriod)."
        found = [replace(e, role=Role.WAITS, fixes=(), ends_at=end, headline=f"{e.headline} {told}") for e in found]
    return [*karpenter_absent(view.world, view.ref), *found]

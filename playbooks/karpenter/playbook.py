"""Runs the rules for a node of Karpenter's. It has no utilization threshold, and doesn't mind local storage."""

from playbooks.fleet.node_view import NodeView
from playbooks.karpenter.budget import budget
from playbooks.karpenter.do_not_disrupt import do_not_disrupt
from playbooks.karpenter.no_cheaper import no_cheaper
from playbooks.karpenter.not_initialized import not_initialized
from playbooks.karpenter.policy import policy
from playbooks.karpenter.timer import due, timer
from playbooks.model.report import Finding, Role
from playbooks.model.unread import Unread
from playbooks.nodes.no_room import no_room
from playbooks.nodes.pdb import pdb

BLOCKERS = (not_initialized, do_not_disrupt, pdb, policy, budget)


def of_karpenters_node(view: NodeView) -> list[Finding]:
    found = [each for rule in BLOCKERS for each in rule(view)]
    if any(each.code == "karpenter.not-initialized" for each in found):
        return found
    if not any(each.code == "karpenter.policy" for each in found):
        found += timer(view)
    found += no_cheaper(view, is_all_that_is_left=not found)
    if any(each.role is Role.EXPLAINS for each in found):
        # The node is needed, so nothing else holds it.
        return [each if each.role is Role.EXPLAINS else each.as_note() for each in found]
    if any(each.code == "karpenter.no-cheaper" for each in found):
        found += (each.as_note() for each in no_room(view) if each.facts["constraints"])
    is_unread = isinstance(view.pods, Unread) or isinstance(view.homes, Unread)
    return found or ([] if is_unread else list(due(view)))

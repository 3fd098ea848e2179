"""The levers that lower a group's minimum, to what its pods need once the other changes are made."""

import math
from collections.abc import Iterable, Iterator, Sequence

from playbooks.controllers.cluster_autoscaler import utilization
from playbooks.fixes.build import build_for
from playbooks.model.fix import Edit, Fix
from playbooks.model.report import Role
from playbooks.rules.node.group_at_min import need_of, of_minimum
from playbooks.savings.simulation import Lever, State
from playbooks.views.autoscaler.options import DEFAULT_THRESHOLD
from playbooks.views.group.view import GroupView
from playbooks.views.node.view import NodeView
from playbooks.views.workload.activity import REDUNDANT


def of_minimums(views: Iterable[NodeView], state: State, easing: Sequence[Lever]) -> Iterator[Lever]:
    """For each group, one that follows the exact changes to its pods, and a further one that follows them all."""
    one_of_each = {view.group.ref: (view, view.group) for view in views if view.group and view.node.name in state.sites}
    judged = [(view, group) for view, group in one_of_each.values() if need_of(group) is not None]
    if not judged:
        return
    after_exact = state.pulling(each for each in easing if each.is_exact)
    after_all = after_exact.pulling(easing)
    for view, group in judged:
        minimum = group.minimum
        for after in (after_exact, after_all):
            need = _need(view, group, after)
            found = of_minimum(view, group, need)
            edits = [each for each in found.edits if isinstance(each, Edit)]
            if not edits or need >= minimum:
                continue
            fixes = _all_built(view, edits) if after is after_exact else []
            summary = f"Lower the minimum of {group.group.name} from {minimum} to {need}"
            lever = Lever(group.ref, ["node.group-at-min"], summary, fixes, is_advised=found.role is Role.HOLDS)
            lever.spares, minimum = {str(group.ref): minimum - need}, need
            yield lever


def _need(view: NodeView, group: GroupView, state: State) -> int:
    figures = (utilization(node, state.pods_on(node.name), view.options.rules) for node in group.cluster.nodes.values())
    return max(REDUNDANT, math.ceil(sum(each.own_share for each in figures) / DEFAULT_THRESHOLD))


def _all_built(view: NodeView, edits: Sequence[Edit]) -> list[Fix]:
    fixes = [fix for each in edits if isinstance(fix := build_for(view, each), Fix)]
    return fixes if len(fixes) == len(edits) else []

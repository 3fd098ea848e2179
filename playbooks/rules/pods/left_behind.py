from collections.abc import Iterator, Sequence

from playbooks.fixes.build import build
from playbooks.fixes.kinds.node_drain import MOST_NODES, DrainNodes
from playbooks.fixes.kinds.node_label import LabelNodes
from playbooks.fixes.kinds.workload_prefer_nodes import PreferNodes
from playbooks.model.fix import Fix, FixRequest
from playbooks.model.report import end_of_wait
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.node.view import NodeView
from playbooks.views.workload.left_behind import LeftBehind

TIER = "capacity-tier"


@rule("pods.left-behind", applies_to=scopes.LEFT_BEHIND, rank=Rank.POD_BLOCKER + 2, link="nodes")
def left_behind(left: LeftBehind) -> Iterator[Found]:
    """The HPA came down within the last day, and nodes remain for pods that would fit elsewhere. This is looked for
    when the pods are on at most 24 nodes, and not in a scan.
    """
    views, causes = left.nodes, left.causes
    is_going = len(causes) == len(views) and all(each.role is Role.WAITS for each in causes)
    groups = {view.group.group.name: view.group.group for view in views if view.group}
    by_name = sorted(views, key=lambda view: view.node.name)
    facts = {
        "nodes": [view.node.name for view in by_name],
        "pods": [pod.name for view in by_name for pod in view.work],
        "most": max(len(view.work) for view in views),
        "why": next((each.summary for each in causes if is_going or each.role is not Role.WAITS), ""),
        "groups": [f"{name} is at {each.capacity} with a minimum of {each.min_size}" for name, each in groups.items()],
    }
    fixes = (fix for each in causes for fix in each.fixes if not isinstance(fix.request.edit, DrainNodes))
    of_nodes = list({repr(fix.request): fix for fix in fixes}.values())[:2]
    drain = _drain(views)
    edits = [drain, *of_nodes, _baseline(left) if drain else None]
    if is_going:
        yield Found(Role.WAITS, facts, edits=edits, ends_at=end_of_wait(causes))
    else:
        yield Found(Role.HOLDS, facts, edits=edits)


def _drain(views: Sequence[NodeView]) -> Fix | None:
    """Of as many of them as can be drained together."""
    chosen: tuple[str, ...] = ()
    drain = None
    for view in views[: 2 * MOST_NODES]:
        target, names = drain.request.target if drain else view.ref, tuple(sorted((*chosen, view.node.name)))
        if isinstance(built := build(view.world, FixRequest(target, DrainNodes(names))), Fix):
            chosen, drain = names, built
    return drain


def _baseline(left: LeftBehind) -> PreferNodes | FixRequest:
    """First the labels, and once they are there, the preference."""
    nodes, burst = left.placement.nodes, {view.node.name for view in left.nodes}
    tiers = tuple((name, "burst" if name in burst else "baseline") for name in sorted(nodes))
    if all(nodes[name].metadata.labels.get(TIER) == tier for name, tier in tiers if tier == "baseline"):
        return PreferNodes(TIER, "baseline")
    return FixRequest(left.nodes[0].ref, LabelNodes(TIER, tiers))

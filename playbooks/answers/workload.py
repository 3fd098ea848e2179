"""The answer for an HPA or a workload, followed to the nodes that its scale-in leaves."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from playbooks import wording
from playbooks.answers.links import came_down_at, hpa_link, links_below, marked
from playbooks.answers.node import node_findings
from playbooks.fixes.build import build, build_in
from playbooks.fixes.drain import MOST_NODES
from playbooks.fixes.steering import PodPlacement
from playbooks.model import kinds
from playbooks.model.edits import DrainNodes, LabelNodes, PreferNodes
from playbooks.model.fix import Fix, FixRequest, Refusal
from playbooks.model.kinds import Ref
from playbooks.model.report import Finding, Link, Report, Role, Verdict
from playbooks.model.unread import Unread
from playbooks.model.world import World
from playbooks.phrasing import phrase
from playbooks.replicas import playbook as replicas
from playbooks.verdicts import end_of_wait, verdict_of
from playbooks.views.node.destinations import find_destinations
from playbooks.views.node.view import NodeView
from playbooks.views.workload.removal_order import coming_counts
from playbooks.views.workload.view import WorkloadView

RECENT = timedelta(days=1)
MOST_NODES_LOOKED_AT = 24
TIER = "capacity-tier"


def explain_workload(world: World, target: Ref, *, follows_nodes: bool) -> Report:
    workload_view = WorkloadView(world, target)
    placement = PodPlacement(workload_view)
    report = replicas.explain(placement)
    if ahead := next((each for each in report.findings if each.code == "pods.removal-order"), None):
        views = [NodeView(world, placement.nodes[name]) for name in ahead.facts["spared_nodes"]]
    elif follows_nodes and report.verdict is Verdict.FINE and (views := _left_behind(placement)):
        found = _finding(placement, views)
        findings = (found, *report.findings)
        report = replace(
            report, verdict=verdict_of(found), headline=found.headline, findings=findings, ends_at=found.ends_at
        )
    else:
        return replace(report, unread=tuple(world.unread))
    chain = marked(_links(placement, views, follows_nodes), report.findings)
    return replace(report, chain=tuple(chain), unread=tuple(world.unread))


def _left_behind(placement: PodPlacement) -> list[NodeView]:
    """After a scale-in: the nodes that only this workload keeps, and whose pods would fit elsewhere."""
    workload_view, world = placement.view, placement.view.world
    rescaled = came_down_at(world, workload_view.hpa) if workload_view.hpa else None
    if rescaled is None or world.now - rescaled > RECENT or coming_counts(workload_view):
        return []
    if world.is_partial and isinstance(world.source.list(kinds.NODE, ""), Unread):
        return []  # whoever saved no nodes didn't ask about them
    if not 1 < len(placement.by_node) <= MOST_NODES_LOOKED_AT or len(placement.exclusive_nodes) == len(
        placement.by_node
    ):
        return []
    chosen: list[str] = []
    for name in placement.removable:
        created, names = placement.nodes[name].metadata.creation_timestamp, [*chosen, name]
        pods = [pod for each in names for pod in placement.by_node[each]]
        if (created is None or created <= rescaled) and isinstance(
            find_destinations(world, pods, names, do_nodes_stay=False), dict
        ):
            chosen = names
    return [NodeView(world, placement.nodes[name]) for name in chosen]


def _drain(views: Sequence[NodeView]) -> list[Fix]:
    """Of as many of them as can be drained together."""
    chosen: tuple[str, ...] = ()
    drains: list[Fix] = []
    for view in views[: 2 * MOST_NODES]:
        target, names = drains[0].request.target if drains else view.ref, tuple(sorted((*chosen, view.node.name)))
        if isinstance(built := build(view.world, FixRequest(target, DrainNodes(names))), Fix):
            chosen, drains = names, [built]
    return drains


def _finding(placement: PodPlacement, views: Sequence[NodeView]) -> Finding:
    workload_view = placement.view
    firsts = [next((each for each in node_findings(view) if each.role is not Role.NOTE), None) for view in views]
    known = [each for each in firsts if each]
    is_going = len(known) == len(views) and all(each.role is Role.WAITS for each in known)
    groups = {view.group.group.name: view.group.group for view in views if view.group}
    by_name = sorted(views, key=lambda view: view.node.name)
    facts = {
        "nodes": [view.node.name for view in by_name],
        "pods": [pod.name for view in by_name for pod in view.work],
        "most": max(len(view.work) for view in views),
        "why": next((each.summary for each in known if is_going or each.role is not Role.WAITS), ""),
        "groups": [f"{name} is at {each.capacity} with a minimum of {each.min_size}" for name, each in groups.items()],
    }
    setting = {"name": workload_view.target.path, "count": workload_view.replicas}
    role, ends_at = (Role.WAITS, end_of_wait(known)) if is_going else (Role.HOLDS, None)
    drains = _drain(views)
    of_nodes = {repr(fix.request): fix for each in known for fix in each.fixes if fix.kind != "node.drain"}
    fixes = [*drains, *list(of_nodes.values())[:2], *([_baseline(placement, views)] if drains else [])]
    return phrase(
        workload_view.world,
        "pods.left-behind",
        workload_view.workload_ref,
        role,
        facts,
        setting,
        fixes,
        ends_at=ends_at,
    )


def _baseline(placement: PodPlacement, views: Sequence[NodeView]) -> Fix | Refusal:
    """First the labels, and once they are there, the preference."""
    burst = {view.node.name for view in views}
    tiers = tuple((name, "burst" if name in burst else "baseline") for name in sorted(placement.nodes))
    if all(placement.nodes[name].metadata.labels.get(TIER) == tier for name, tier in tiers if tier == "baseline"):
        return build_in(placement.view, PreferNodes(TIER, "baseline"))
    return build(placement.view.world, FixRequest(views[0].ref, LabelNodes(TIER, tiers)))


def _links(placement: PodPlacement, views: Sequence[NodeView], follows_nodes: bool) -> list[Link]:
    workload_view, counts = placement.view, coming_counts(placement.view)
    going = f", going to {counts[-1]}" if counts else ""
    return [
        *([hpa_link(workload_view.hpa, workload_view.replicas)] if workload_view.hpa else []),
        Link(
            "pods",
            f"{wording.plural(len(placement.pods), 'pod')} on {wording.plural(len(placement.by_node), 'node')}{going}",
        ),
        Link("nodes", f"{wording.plural(len(views), 'node')} left occupied"),
        *(links_below(views) if follows_nodes else []),
    ]

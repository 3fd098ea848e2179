"""The answer for an HPA or a workload, followed to the nodes that its scale-in leaves."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from playbooks import wording
from playbooks.answers.links import came_down_at, hpa_link, links_below, marked
from playbooks.answers.node import node_findings
from playbooks.fixes.build import build, build_in
from playbooks.fixes.drain import MOST_NODES
from playbooks.fixes.steering import Seating
from playbooks.fleet.node_view import NodeView
from playbooks.fleet.occupancy import rehoming
from playbooks.model import kinds
from playbooks.model.edits import DrainNodes, LabelNodes, PreferNodes
from playbooks.model.fix import Fix, FixRequest, Refusal
from playbooks.model.kinds import Ref
from playbooks.model.report import Finding, Link, Report, Role, Verdict
from playbooks.model.unread import Unread
from playbooks.model.world import World
from playbooks.phrasing import phrase
from playbooks.replicas import playbook as replicas
from playbooks.situation.removal_order import coming_counts
from playbooks.situation.situation import Situation
from playbooks.verdicts import end_of_wait, verdict_of

RECENT = timedelta(days=1)
MOST_NODES_LOOKED_AT = 24
TIER = "capacity-tier"


def explain_workload(world: World, target: Ref, *, follows_nodes: bool) -> Report:
    situation = Situation(world, target)
    seating = Seating(situation)
    report = replicas.explain(seating)
    if ahead := next((each for each in report.findings if each.code == "pods.removal-order"), None):
        views = [NodeView(world, seating.nodes[name]) for name in ahead.facts["spared_nodes"]]
    elif follows_nodes and report.verdict is Verdict.FINE and (views := _left_behind(seating)):
        found = _finding(seating, views)
        findings = (found, *report.findings)
        report = replace(
            report, verdict=verdict_of(found), headline=found.headline, findings=findings, ends_at=found.ends_at
        )
    else:
        return replace(report, unread=tuple(world.unread))
    chain = marked(_links(seating, views, follows_nodes), report.findings)
    return replace(report, chain=tuple(chain), unread=tuple(world.unread))


def _left_behind(seating: Seating) -> list[NodeView]:
    """After a scale-in: the nodes that only this workload keeps, and whose pods would fit elsewhere."""
    situation, world = seating.situation, seating.situation.world
    rescaled = came_down_at(world, situation.hpa) if situation.hpa else None
    if rescaled is None or world.now - rescaled > RECENT or coming_counts(situation):
        return []
    if world.is_partial and isinstance(world.source.list(kinds.NODE, ""), Unread):
        return []  # whoever saved no nodes didn't ask about them
    if not 1 < len(seating.by_node) <= MOST_NODES_LOOKED_AT or len(seating.sole_tenancies) == len(seating.by_node):
        return []
    chosen: list[str] = []
    for name in seating.removable:
        created, names = seating.nodes[name].metadata.creation_timestamp, [*chosen, name]
        pods = [pod for each in names for pod in seating.by_node[each]]
        if (created is None or created <= rescaled) and isinstance(
            rehoming(world, pods, names, do_nodes_stay=False), dict
        ):
            chosen = names
    return [NodeView(world, seating.nodes[name]) for name in chosen]


def _drain(views: Sequence[NodeView]) -> list[Fix]:
    """Of as many of them as can be drained together."""
    chosen: tuple[str, ...] = ()
    drains: list[Fix] = []
    for view in views[: 2 * MOST_NODES]:
        target, names = drains[0].request.target if drains else view.ref, tuple(sorted((*chosen, view.node.name)))
        if isinstance(built := build(view.world, FixRequest(target, DrainNodes(names))), Fix):
            chosen, drains = names, [built]
    return drains


def _finding(seating: Seating, views: Sequence[NodeView]) -> Finding:
    situation = seating.situation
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
    setting = {"name": situation.target.path, "count": situation.replicas}
    role, ends_at = (Role.WAITS, end_of_wait(known)) if is_going else (Role.HOLDS, None)
    drains = _drain(views)
    of_nodes = {repr(fix.request): fix for each in known for fix in each.fixes if fix.kind != "node.drain"}
    fixes = [*drains, *list(of_nodes.values())[:2], *([_baseline(seating, views)] if drains else [])]
    return phrase(
        situation.world, "pods.left-behind", situation.workload_ref, role, facts, setting, fixes, ends_at=ends_at
    )


def _baseline(seating: Seating, views: Sequence[NodeView]) -> Fix | Refusal:
    """First the labels, and once they are there, the preference."""
    burst = {view.node.name for view in views}
    tiers = tuple((name, "burst" if name in burst else "baseline") for name in sorted(seating.nodes))
    if all(seating.nodes[name].metadata.labels.get(TIER) == tier for name, tier in tiers if tier == "baseline"):
        return build_in(seating.situation, PreferNodes(TIER, "baseline"))
    return build(seating.situation.world, FixRequest(views[0].ref, LabelNodes(TIER, tiers)))


def _links(seating: Seating, views: Sequence[NodeView], follows_nodes: bool) -> list[Link]:
    situation, counts = seating.situation, coming_counts(seating.situation)
    going = f", going to {counts[-1]}" if counts else ""
    return [
        *([hpa_link(situation.hpa, situation.replicas)] if situation.hpa else []),
        Link(
            "pods",
            f"{wording.plural(len(seating.pods), 'pod')} on {wording.plural(len(seating.by_node), 'node')}{going}",
        ),
        Link("nodes", f"{wording.plural(len(views), 'node')} left occupied"),
        *(links_below(views) if follows_nodes else []),
    ]

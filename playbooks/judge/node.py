"""The answer for a node, and for the nodes of a group or a NodePool together."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from playbooks import wording
from playbooks.fixes.build import build_for
from playbooks.fixes.kinds.node_drain import DrainNodes
from playbooks.judge.chain import hpas_of, links_above, links_below
from playbooks.judge.evidence import with_doubts
from playbooks.judge.karpenter_node import leaving_findings, staying_findings
from playbooks.judge.registry import codes_of
from playbooks.judge.report import Answer, ranked, report, unknown, verdict_of
from playbooks.judge.running import as_notes, run, unless_needed
from playbooks.model.fix import Fix
from playbooks.model.report import Finding, Link, Report, Role, Verdict
from playbooks.rules import scopes
from playbooks.rules.autoscaler.absent import absent
from playbooks.rules.autoscaler.cooldown import cooldown
from playbooks.rules.node.pdb import pdb
from playbooks.rules.node.utilization import utilization
from playbooks.views.group.view import Instances
from playbooks.views.node.view import NodeView
from playbooks.views.workload.left_behind import came_down_at


def explain_node(view: NodeView) -> Report:
    found = node_findings(view)
    if (
        view.group
        and view.member
        and (of_instance := run(scopes.INSTANCES, Instances(view.group, view.node.instance_id)))
    ):
        found = with_doubts(view.group, [*(found if view.is_leaving else []), *of_instance])
    links = [*links_above([view]), Link("nodes", f"node {view.node.name}"), *links_below([view])]
    guess = "Cluster Autoscaler's default flags, since its own weren't read" if _assumes_default_flags(view) else ""
    return report(
        view.world, view.ref, found, _unexplained(view), going_by=guess, links=links if len(links) > 1 else []
    )


def node_findings(view: NodeView) -> list[Finding]:
    """The most decisive first. A scan asks for them twice: for the node, and for its group."""
    find = _of_leaving_node if view.is_leaving else _of_staying_node
    return list(view.world.once(f"findings of {view.node.name}", lambda: with_doubts(view, find(view))))


def keepers_of(view: NodeView) -> list[Finding]:
    """What holds it, also where it is needed, and what would be in doubt once nothing did."""
    found = node_findings(view)
    own_doubts = [each for each in found if each.code in codes_of((scopes.REASSURANCE,))]
    if view.is_karpenters:
        found = run(scopes.UNDER_KARPENTER, view, run(scopes.KARPENTER_ITSELF, view))
    elif any(each.role is Role.EXPLAINS for each in found):
        found = _under_cluster_autoscaler(view)
    waits = [replace(each, role=Role.WAITS) for each in found if each.role is not Role.NOTE]
    unmodelled = (each for each in with_doubts(view, waits) if each.code == "autoscaler.unmodelled")
    return [*found, *own_doubts, *unmodelled]


def first_cause(view: NodeView) -> Finding | None:
    return next((each for each in node_findings(view) if each.role is not Role.NOTE), None)


def _of_leaving_node(view: NodeView) -> list[Finding]:
    """Once removal has begun, only what blocks that is a finding."""
    return ranked(leaving_findings(view) if view.is_karpenters else run(scopes.LEAVING_UNDER_CLUSTER_AUTOSCALER, view))


def _of_staying_node(view: NodeView) -> list[Finding]:
    found = staying_findings(view) if view.is_karpenters else unless_needed(_under_cluster_autoscaler(view))
    pauses = cooldown.among(found)
    if any(each.role is Role.HOLDS for each in found) or pauses == found:
        # A pause delays only a node that is known to be free to go.
        found = [each.as_note() if each in pauses else each for each in found]
    found = ranked(run(scopes.NODE_ADVICE, view, found))
    if found and found[0].role is not Role.NOTE and _is_worth_draining(view, found[0]):
        drain = build_for(view, DrainNodes((view.node.name,)))
        if isinstance(drain, Fix):
            found[0] = replace(found[0], fixes=(*found[0].fixes, drain))
    return found


def _under_cluster_autoscaler(view: NodeView) -> list[Finding]:
    unmanaged = run(scopes.UNMANAGED_NODE, view)
    if not unmanaged:
        return run(scopes.UNDER_CLUSTER_AUTOSCALER, view)
    if unmanaged[0].role is not Role.HOLDS or view.autoscaler is None or view.group is None:
        return unmanaged
    # Handing the group to the autoscaler frees the node only if nothing else holds it.
    behind = run(scopes.UNDER_CLUSTER_AUTOSCALER, view, unmanaged)
    return [each if each.role is Role.HOLDS else each.as_note() for each in behind if each.role is not Role.WAITS]


def of_many(name: str, views: Sequence[NodeView]) -> tuple[list[Finding], str]:
    """The nodes' findings, with what they share said once, and a tally."""
    verdicts = Counter(verdict_of(cause) if (cause := first_cause(view)) else Verdict.UNKNOWN for view in views)
    merged: dict[object, Finding] = {}
    for each in ranked(each for view in views for each in node_findings(view)):
        # One budget blocks other pods on each node, and the answer should name them all.
        key = (each.code, each.subject, each.summary if each.code == pdb.code else "")
        if each.role is not Role.NOTE or each.code in codes_of((scopes.NODE_ADVICE,)):
            merged.setdefault(key, each)
    findings = list(merged.values())
    if verdicts[Verdict.UNKNOWN] and all(each.role >= Role.EXPLAINS for each in findings):
        findings = as_notes(findings)  # what wasn't read must not pass for fine
    tally = ", ".join(f"{verdicts[each]} {each}" for each in Verdict if verdicts[each])
    if findings and len(views) > 1 and findings[0].role in (Role.HOLDS, Role.WAITS, Role.EXPLAINS):
        findings[0] = replace(findings[0], headline=_headline_of_many(name, views, findings[0], verdicts))
    return findings, f"Its {wording.plural(len(views), 'node')}: {tally}."


def _headline_of_many(name: str, views: Sequence[NodeView], first: Finding, verdicts: Counter[Verdict]) -> str:
    if first.role is Role.EXPLAINS:
        return f"{name} is fine: its {len(views)} nodes are needed."
    if first.role is Role.HOLDS:
        return f"{name} has {verdicts[Verdict.HELD]} of its {len(views)} nodes held: {first.headline}"
    going = len(likely_to_go(view for view in views if (cause := first_cause(view)) and cause.role is Role.WAITS))
    return f"{name} has {max(1, going)} of its {len(views)} nodes that could go next: {first.headline}"


def likely_to_go(waiting: Iterable[NodeView]) -> list[str]:
    """Of those that compete for the same room, or for the last places above a minimum, only as many as can."""
    contests = ((view.node.name, view.contest) for view in waiting)
    return sorted(name for name, each in contests if not each or name in (each.likeliest or each.nodes[: each.going]))


def _unexplained(view: NodeView) -> Answer:
    unread = wording.names([each.source.partition(".")[0] for each in view.world.unread], 3)
    return unknown(
        f"Can't tell why {view.node.name} stays: nothing read holds it. Not read: {unread or 'its budgets'}."
    )


def _is_worth_draining(view: NodeView, first: Finding) -> bool:
    """After a scale-in has left pods on it, or where nothing else would ever move them."""
    created = view.node.metadata.creation_timestamp
    rescales = (came_down_at(view.world, hpa) for hpa in hpas_of([view]))
    is_left_behind = any(time and created and time >= created for time in rescales)
    is_overhead = first.code == utilization.code and first.role is Role.HOLDS
    has_drain = any(isinstance(fix.request.edit, DrainNodes) for fix in first.fixes)
    is_unattended = not view.is_karpenters and view.autoscaler_read is None and first.code == absent.code
    return bool(view.work) and not has_drain and (is_left_behind or is_overhead or is_unattended)


def _assumes_default_flags(view: NodeView) -> bool:
    autoscaler = None if view.is_karpenters or view.is_leaving else view.autoscaler_read
    return autoscaler is not None and (view.autoscaler is None or view.autoscaler.container is None)

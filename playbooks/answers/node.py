"""The answer for a node, and for the nodes of a group or a NodePool together."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from playbooks import wording
from playbooks.advice import no_effect
from playbooks.answers.links import came_down_at, hpas_of, links_above, links_below, marked
from playbooks.answers.weighing import Fallback, ranked, weighed
from playbooks.fixes.build import build_for_node
from playbooks.groups.playbook import OF_INSTANCES
from playbooks.karpenter.playbook import of_karpenters_leaving_node, of_karpenters_node
from playbooks.model.edits import DrainNodes
from playbooks.model.fix import Fix
from playbooks.model.report import Finding, Link, Report, Role, Verdict
from playbooks.nodes.playbook import of_leaving_node, of_staying_node
from playbooks.verdicts import verdict_of
from playbooks.views.node.view import NodeView


def explain_node(view: NodeView) -> Report:
    found = node_findings(view)
    if view.group and view.member:
        of_instance = [each for rule in OF_INSTANCES for each in rule(view.group, view.node.instance_id)]
        found = ranked([*(found if view.is_leaving or not of_instance else []), *of_instance])
    links = [*links_above([view]), Link("nodes", f"node {view.node.name}"), *links_below([view])]
    chain = marked(links, found) if len(links) > 1 else []
    return weighed(view.world, view.ref, found, unexplained(view), _caveats(view), chain=chain)


def node_findings(view: NodeView) -> list[Finding]:
    """The most decisive first. A scan asks for them twice: for the node, and for its group."""
    return list(view.world.once(f"findings of {view.node.name}", lambda: _node_findings(view)))


def _node_findings(view: NodeView) -> list[Finding]:
    if view.is_leaving:
        return ranked(of_karpenters_leaving_node(view) if view.is_karpenters else of_leaving_node(view))
    found = ranked([*(of_karpenters_node if view.is_karpenters else of_staying_node)(view), *no_effect.on_node(view)])
    if found and found[0].role is not Role.NOTE and _is_worth_draining(view, found[0]):
        drain = build_for_node(view, DrainNodes((view.node.name,)))
        if isinstance(drain, Fix):
            found[0] = replace(found[0], fixes=(*found[0].fixes, drain))
    return found


def of_many(name: str, views: Sequence[NodeView]) -> tuple[list[Finding], str]:
    """The nodes' findings, with what they share said once, and a tally."""
    by_node = [node_findings(view) for view in views]
    verdicts = Counter(verdict_of(f[0]) if f and f[0].role is not Role.NOTE else Verdict.UNKNOWN for f in by_node)
    merged: dict[object, Finding] = {}
    for each in ranked(each for found in by_node for each in found):
        key = (each.code, each.subject, each.summary if each.code == "node.pdb" else "")
        if each.role is not Role.NOTE or each.code == "advice.no-effect":
            merged.setdefault(key, each)
    findings = list(merged.values())
    if verdicts[Verdict.UNKNOWN] and all(each.role >= Role.EXPLAINS for each in findings):
        findings = [each.as_note() for each in findings]  # what wasn't read must not pass for fine
    tally = ", ".join(f"{verdicts[each]} {each}" for each in Verdict if verdicts[each])
    if findings and len(views) > 1 and findings[0].role is not Role.NOTE:
        first, count = findings[0], verdicts[verdict_of(findings[0])]
        lead = {Role.HOLDS: "held", Role.WAITS: "that could go next"}.get(first.role)
        told = f"{name} has {count} of its {len(views)} nodes {lead}: {first.headline}"
        headline = told if lead else f"{name} is fine: its {len(views)} nodes are needed."
        findings[0] = replace(first, headline=headline)
    return findings, f"Its {wording.plural(len(views), 'node')}: {tally}."


def unexplained(view: NodeView) -> Fallback:
    unread = wording.names([each.source.partition(".")[0] for each in view.world.unread], 3)
    return (
        Verdict.UNKNOWN,
        f"Can't tell why {view.node.name} stays: nothing read holds it. Not read: {unread or 'its budgets'}.",
    )


def _is_worth_draining(view: NodeView, first: Finding) -> bool:
    """After a scale-in has left pods on it, or where nothing else would ever move them."""
    created = view.node.metadata.creation_timestamp
    rescales = (came_down_at(view.world, hpa) for hpa in hpas_of([view]))
    is_left_behind = any(time and created and time >= created for time in rescales)
    is_overhead = first.code == "node.utilization" and first.role is Role.HOLDS
    has_drain = any(fix.kind == "node.drain" for fix in first.fixes)
    is_unattended = not view.is_karpenters and view.autoscaler_read is None and first.code == "autoscaler.absent"
    return bool(view.work) and not has_drain and (is_left_behind or is_overhead or is_unattended)


def _caveats(view: NodeView) -> list[str]:
    autoscaler = None if view.is_karpenters or view.is_leaving else view.autoscaler_read
    is_unknown = autoscaler is not None and (view.autoscaler is None or view.autoscaler.container is None)
    return ["Judged by Cluster Autoscaler's default flags, since its own weren't read."] if is_unknown else []

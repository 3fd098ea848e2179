"""The answer for a group or one of its instances."""

from collections import Counter

from playbooks import wording
from playbooks.judge.chain import group_link, links_above
from playbooks.judge.evidence import with_doubts
from playbooks.judge.node import of_many
from playbooks.judge.report import Answer, report, unknown
from playbooks.judge.running import as_notes, run, with_demotions
from playbooks.model import IN_SERVICE, LAUNCH_WAIT, Ref, ids
from playbooks.model.report import Finding, Link, Report, Role, Verdict
from playbooks.rules import scopes
from playbooks.rules.asg.no_scale_in_policy import no_scale_in_policy
from playbooks.rules.declaration import any_finding
from playbooks.views.group.surplus import is_changing_size, surplus_in_service
from playbooks.views.group.view import GroupView, Instances
from playbooks.views.launch.timeline import timeline
from playbooks.views.launch.view import LaunchView
from playbooks.views.node.view import NodeView

_is_unsettled = any_finding(Role.HOLDS, Role.UNCLEAR, Role.WAITS)


def explain_group(view: GroupView, instance: Ref | None = None) -> Report:
    only = instance.name if instance else ""
    member, launches, group = view.group.member(only), LaunchView(view, only), view.group
    is_about_size = not only or (member is not None and member.lifecycle_state == IN_SERVICE)
    of_launches = run(scopes.LAUNCHES, launches)
    of_growth = run(scopes.GROUP_ADVICE if only else scopes.GROUP_ADVICE | scopes.GROUP_GROWTH, view, of_launches)
    found = [*run(scopes.INSTANCES, Instances(view, only)), *of_growth]
    found += run(scopes.GROUP_SURPLUS, view) if is_about_size else []
    is_off_size = bool(surplus_in_service(group)) or group.surplus < 0
    is_busy = is_off_size or _is_unsettled(found if is_changing_size(group) else of_growth)
    if is_about_size:
        found += as_notes(run(scopes.RESIZING_GROUP, view)) if is_busy else run(scopes.GROUP_SIZE, view)
    overview, links = _overview(view), []
    if nodes := _nodes_to_explain(view, only, found, is_settled=is_about_size and not is_busy):
        of_nodes, tally = of_many(group.name, nodes)
        # A drain that is merely under way is what its hook is waiting for.
        found = with_demotions([*found, *(each for each in of_nodes if not is_busy or each.role is Role.HOLDS)])
        overview += [tally] if len(nodes) > 1 else []
        links = [*links_above(nodes), Link("nodes", wording.plural(len(nodes), "node")), group_link(view)]
    shown = timeline(launches) if of_launches or only or group.members_in(LAUNCH_WAIT) else None
    parts = [*ids(group.instances), *(node.name for node in view.cluster.nodes.values())]
    return report(
        view.world,
        instance or view.ref,
        with_doubts(view, found),
        _without_findings(view, only),
        parts=parts,
        overview=overview,
        timeline=shown,
        links=links,
    )


def _nodes_to_explain(view: GroupView, only: str, found: list[Finding], *, is_settled: bool) -> list[NodeView]:
    """In a settled group that an autoscaler sizes, its nodes decide. Otherwise only a drain that has begun matters."""
    views = [
        NodeView(view.world, node, view) for name, node in sorted(view.cluster.nodes.items()) if only in ("", name)
    ]
    if not is_settled:
        return [each for each in views if each.is_leaving and each.work]
    is_unattended = any(not each.facts["flawed"] for each in no_scale_in_policy.among(found))
    return views if view.autoscaler or is_unattended else []


def _without_findings(view: GroupView, only: str) -> Answer:
    group, member = view.group, view.group.member(only)
    if only and (member is None or member.lifecycle_state == "Terminated"):
        return Answer(Verdict.FINE, f"{only} has left {group.name}.")
    if member and member.lifecycle_state != IN_SERVICE:
        return unknown(f"Can't tell what becomes of {only}: it is {member.lifecycle_state} in {group.name}.")
    if group.surplus < 0:
        return unknown(f"Can't tell why {group.name} has {group.capacity} of a desired {group.desired_capacity}.")
    if surplus_in_service(group):
        over = f"{group.name} has {group.capacity} for a desired capacity of {group.desired_capacity}"
        return unknown(f"{over}. Unless that was lowered in the last minute, nothing that was read explains it.")
    unread = [each.source.partition(".")[0] for each in view.world.unread]
    reason = f"{wording.names(unread, 3)} weren't read" if unread else "nothing that was read explains it"
    return unknown(f"Can't tell what holds {group.name} at {group.desired_capacity}: {reason}.")


def _overview(view: GroupView) -> list[str]:
    group = view.group
    states = Counter(member.lifecycle_state for member in group.instances)
    census = ", ".join(f"{count} {state}" for state, count in states.most_common()) or "no instances"
    weighted = f" ({group.capacity} by weight)" if any(each.weighted_capacity != 1 for each in group.instances) else ""
    sizes = f"desired {group.desired_capacity} (min {group.min_size}, max {group.max_size})"
    lines = [f"{group.name}: {sizes}; {census}{weighted}."]
    if view.cluster.is_kubernetes and view.cluster.why_nodes_are_unknown:
        lines.append(f"Its nodes are left out: {view.cluster.why_nodes_are_unknown}.")
    return lines

"""The answer for a group or one of its instances."""

from collections import Counter

from playbooks import wording
from playbooks.answers.links import group_link, links_above, marked
from playbooks.answers.node import of_many
from playbooks.answers.weighing import Fallback, ranked, weighed
from playbooks.groups.playbook import instance_findings, is_changing_size, size_findings
from playbooks.groups.surplus import surplus_in_service
from playbooks.launch.at_max import for_waiting_pods
from playbooks.launch.playbook import launch_findings
from playbooks.model.aws.groups import IN_SERVICE, LAUNCH_WAIT
from playbooks.model.kinds import Ref
from playbooks.model.report import Finding, Link, Report, Role, Verdict
from playbooks.views.group.view import GroupView
from playbooks.views.launch.timeline import timeline
from playbooks.views.launch.view import LaunchView
from playbooks.views.node.view import NodeView

# While the instances, not the desired capacity, are the matter.
_WORTH_A_NOTE = ("asg.alarm-broken", "asg.scheduled")


def explain_group(view: GroupView, instance: Ref | None = None) -> Report:
    only = instance.name if instance else ""
    member, launches, group = view.group.member(only), LaunchView(view, only), view.group
    of_launches = launch_findings(launches)
    if not only and not any(each.role <= Role.WAITS for each in of_launches):
        of_launches += for_waiting_pods(view)
    found = [*instance_findings(view, only), *of_launches]
    is_busy = any(each.role <= Role.WAITS for each in (found if is_changing_size(view) else of_launches))
    is_busy = is_busy or bool(surplus_in_service(group)) or group.surplus < 0
    is_about_size = not only or (member is not None and member.lifecycle_state == IN_SERVICE)
    of_size = list(size_findings(view)) if is_about_size else []
    found += [each.as_note() for each in of_size if each.code in _WORTH_A_NOTE] if is_busy else of_size

    overview, chain = _overview(view), []
    if nodes := _nodes_to_explain(view, only, found, is_settled=is_about_size and not is_busy):
        of_nodes, tally = of_many(group.name, nodes)
        # A drain that is merely under way is what its hook is waiting for.
        of_nodes = [each for each in of_nodes if not is_busy or each.role is Role.HOLDS]
        is_min_told = any(each.code == "node.group-at-min" and each.role is not Role.NOTE for each in of_nodes)
        found = [*(each.as_note() if is_min_told and each.code == "asg.at-min" else each for each in found), *of_nodes]
        overview += [tally] if len(nodes) > 1 else []
        chain = marked(
            [*links_above(nodes), Link("nodes", wording.plural(len(nodes), "node")), group_link(view)], ranked(found)
        )
    is_launching = any(each.code not in ("launch.at-max", "advice.no-effect") for each in of_launches)
    shown = timeline(launches) if is_launching or only or group.members_in(LAUNCH_WAIT) else None
    return weighed(view.world, instance or view.ref, found, _without_findings(view, only), overview, shown, chain)


def _nodes_to_explain(view: GroupView, only: str, found: list[Finding], *, is_settled: bool) -> list[NodeView]:
    """In a settled group that an autoscaler sizes, its nodes decide. Otherwise only a drain that has begun matters."""
    views = [
        NodeView(view.world, node, view) for name, node in sorted(view.cluster.nodes.items()) if only in ("", name)
    ]
    if not is_settled:
        return [each for each in views if each.is_leaving and each.work]
    is_unattended = any(each.code == "asg.no-scale-in-policy" and not each.facts["flawed"] for each in found)
    return views if view.autoscaler or is_unattended else []


def _without_findings(view: GroupView, only: str) -> Fallback:
    group, member = view.group, view.group.member(only)
    if only and (member is None or member.lifecycle_state == "Terminated"):
        return Verdict.FINE, f"{only} has left {group.name}."
    if member and member.lifecycle_state != IN_SERVICE:
        return Verdict.UNKNOWN, f"Can't tell what becomes of {only}: it is {member.lifecycle_state} in {group.name}."
    if group.surplus < 0:
        return (
            Verdict.UNKNOWN,
            f"Can't tell why {group.name} has {group.capacity} of a desired {group.desired_capacity}.",
        )
    if surplus_in_service(group):
        over = f"{group.name} has {group.capacity} for a desired capacity of {group.desired_capacity}"
        return (
            Verdict.UNKNOWN,
            f"{over}. Unless that was lowered in the last minute, nothing that was read explains it.",
        )
    unread = [each.source.partition(".")[0] for each in view.world.unread]
    reason = f"{wording.names(unread, 3)} weren't read" if unread else "nothing that was read explains it"
    return Verdict.UNKNOWN, f"Can't tell what holds {group.name} at {group.desired_capacity}: {reason}."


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

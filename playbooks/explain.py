"""Hands a target to the playbooks that can speak about it, and weighs what they find."""

from collections import Counter
from collections.abc import Iterable, Sequence

from playbooks import wording
from playbooks.autoscaler.absent import absent
from playbooks.fleet.view import GroupView
from playbooks.groups.playbook import instance_findings, is_changing_size, size_findings
from playbooks.groups.surplus import surplus_in_service
from playbooks.launch.at_max import for_waiting_pods
from playbooks.launch.launches import Launches
from playbooks.launch.pending import outlook
from playbooks.launch.playbook import launch_findings
from playbooks.launch.timeline import timeline
from playbooks.model import kinds
from playbooks.model.aws.groups import IN_SERVICE, LAUNCH_WAIT
from playbooks.model.kinds import Ref
from playbooks.model.pods import Pod
from playbooks.model.report import Finding, Report, Role, Timeline, Verdict
from playbooks.model.unread import Gone
from playbooks.model.world import World
from playbooks.replicas import playbook as replicas
from playbooks.replicas import rules
from playbooks.verdicts import end_of_wait, verdict_of, with_useful_fixes

# Among findings that weigh the same, a cause comes before its symptom.
_ORDER = (
    "autoscaler.absent",
    "autoscaler.denied",
    "launch.quota",
    "launch.no-capacity",
    "launch.rejected",
    "asg.suspended",
    "launch.grace-period",
    "launch.unregistered",
    "launch.unhealthy",
    "launch.not-ready",
    "launch.gpu-missing",
    "launch.startup-taint",
    "launch.timeout",
    "asg.launch-hook",
    "asg.terminate-hook",
    "asg.protected",
    "asg.termination-policy",
    "asg.scale-in-failed",
    "asg.standby",
    "launch.unmanaged",
    "launch.template-mismatch",
    "launch.taint",
    "launch.at-max",
    "asg.refresh",
    "asg.draining",
    "launch.in-progress",
    "asg.no-scale-in-policy",
    "asg.alarm-broken",
    "asg.scheduled",
    "asg.cooldown",
    "asg.policy-holds",
    "asg.at-min",
    "asg.warm-pool",
    "launch.no-timer-fired",
    "advice.no-effect",
)
_WORTH_A_NOTE = ("asg.alarm-broken", "asg.scheduled")  # while the instances, not the desired capacity, are the matter
CODES = (*rules.CODES, *_ORDER)


def explain(world: World, target: Ref) -> Report:
    if target.kind == kinds.GROUP:
        return explain_group(GroupView.named(world, target.name))
    if target.kind == kinds.INSTANCE:
        return _instance(world, target)
    return _pod(world, target) if target.kind == kinds.POD.name else replicas.explain(world, target)


def explain_group(view: GroupView, instance: Ref | None = None) -> Report:
    only = instance.name if instance else ""
    member, launches = view.group.member(only), Launches(view, only)
    of_launches = launch_findings(launches)
    if not only and not any(each.role <= Role.WAITS for each in of_launches):
        of_launches += for_waiting_pods(view)
    found = [*instance_findings(view, only), *of_launches]
    if not only or (member and member.lifecycle_state == IN_SERVICE):
        is_busy = any(each.role <= Role.WAITS for each in (found if is_changing_size(view) else of_launches))
        of_size = list(size_findings(view))
        if surplus_in_service(view.group) or view.group.surplus < 0 or is_busy:
            of_size = [each.as_note() for each in of_size if each.code in _WORTH_A_NOTE]
        elif view.autoscaler and view.group.desired_capacity > view.group.min_size:
            of_size += absent(view.world, view.autoscaler, view.ref)
        found += of_size
    is_launching = any(
        each.code not in ("launch.at-max", "advice.no-effect") for each in of_launches
    ) or view.group.members_in(LAUNCH_WAIT)
    shown = timeline(launches) if is_launching or only else None
    return _report(view.world, instance or view.ref, found, _without_findings(view, only), _overview(view, only), shown)


def _instance(world: World, target: Ref) -> Report:
    name = world.account.group_name_of(target.name)
    if not isinstance(name, str):
        raise Gone(target.name, name)
    return explain_group(GroupView.named(world, name), target)


def _pod(world: World, target: Ref) -> Report:
    pod = world.pod(target.namespace, target.name)
    if not isinstance(pod, Pod):
        raise Gone(target, pod)
    seen = outlook(world, pod)
    otherwise = seen.otherwise or (Verdict.UNKNOWN, f"Can't tell why no node comes for {pod.path}.")
    return _report(world, target, seen.findings, otherwise, seen.said, seen.timeline)


def _report(
    world: World,
    target: Ref,
    found: Iterable[Finding],
    otherwise: tuple[Verdict, str],
    overview: Sequence[str],
    shown: Timeline | None,
) -> Report:
    ranked = sorted(found, key=lambda each: (each.role, _ORDER.index(each.code)))
    findings = with_useful_fixes(each for each in ranked if each.role is not Role.NOTE)
    verdict, headline = (verdict_of(findings[0]), findings[0].headline) if findings else otherwise
    return Report(
        target,
        verdict,
        headline,
        end_of_wait(findings) if verdict is Verdict.WAITING else None,
        tuple(findings),
        tuple(each for each in ranked if each.role is Role.NOTE),
        tuple(world.unread),
        overview=tuple(overview),
        timeline=shown,
    )


def _without_findings(view: GroupView, only: str) -> tuple[Verdict, str]:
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
    if view.autoscaler:
        return (
            Verdict.FINE,
            f"Nothing in AWS holds {group.name}: Cluster Autoscaler has set it to {group.desired_capacity}.",
        )
    unread = [each.source for each in view.world.unread]
    reason = f"{wording.names(unread, 3)} weren't read" if unread else "a policy asks for less, and nothing stops it"
    return Verdict.UNKNOWN, f"Can't tell what holds {group.name} at {group.desired_capacity}: {reason}."


def _overview(view: GroupView, only: str) -> list[str]:
    group = view.group
    states = Counter(member.lifecycle_state for member in group.instances)
    census = ", ".join(f"{count} {state}" for state, count in states.most_common()) or "no instances"
    weighted = f" ({group.capacity} by weight)" if any(each.weighted_capacity != 1 for each in group.instances) else ""
    sizes = f"desired {group.desired_capacity} (min {group.min_size}, max {group.max_size})"
    lines = [f"{group.name}: {sizes}; {census}{weighted}."]
    if view.cluster.is_kubernetes and view.cluster.blindness:
        lines.append(f"Its nodes are left out: {view.cluster.blindness}.")
    return lines

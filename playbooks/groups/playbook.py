"""Runs the group rules. First what keeps instances that should have gone, then what keeps the desired capacity up."""

from collections.abc import Iterator

from playbooks.groups.alarm_broken import alarm_broken
from playbooks.groups.at_min import at_min
from playbooks.groups.cooldown import cooldown
from playbooks.groups.draining import draining
from playbooks.groups.launch_hook import launch_hook
from playbooks.groups.no_scale_in_policy import no_scale_in_policy
from playbooks.groups.policy_holds import policy_holds
from playbooks.groups.protected import protected
from playbooks.groups.refresh import refresh
from playbooks.groups.scale_in_failed import scale_in_failed
from playbooks.groups.scheduled import scheduled
from playbooks.groups.standby import standby
from playbooks.groups.surplus import surplus_in_service
from playbooks.groups.suspended import suspended
from playbooks.groups.terminate_hook import terminate_hook
from playbooks.groups.termination_policy import termination_policy
from playbooks.groups.warm_pool import warm_pool
from playbooks.model.aws.groups import IN_SERVICE
from playbooks.model.report import Finding
from playbooks.model.unread import Unread
from playbooks.views.group.policies import policy_statuses
from playbooks.views.group.view import GroupView

OF_INSTANCES = (launch_hook, terminate_hook, standby, draining)
OF_THE_SURPLUS = (suspended, protected, termination_policy, scale_in_failed, refresh, warm_pool)


def instance_findings(view: GroupView, instance_id: str = "") -> list[Finding]:
    """Of every instance, or of this one alone."""
    found = [each for rule in OF_INSTANCES for each in rule(view, instance_id)]
    member = view.group.member(instance_id)
    if not instance_id or (member and member.lifecycle_state == IN_SERVICE):
        found += (each for rule in OF_THE_SURPLUS for each in rule(view))
    return found


def size_findings(view: GroupView) -> Iterator[Finding]:
    """Why the desired capacity is what it is."""
    group = view.group
    schedule = list(scheduled(view))
    yield from schedule
    yield from at_min(view, is_scheduled=bool(schedule))
    if group.desired_capacity <= group.min_size or isinstance(statuses := policy_statuses(view), Unread):
        return
    # With no policies, an autoscaler may own the number.
    if view.autoscaler or (isinstance(view.cluster.autoscaler, Unread) and all(status.flaw for status in statuses)):
        return
    yield from no_scale_in_policy(view, statuses, has_schedule=bool(schedule))
    yield from alarm_broken(view, statuses)
    holding = list(policy_holds(view, statuses))
    yield from holding or cooldown(view, statuses)


def is_changing_size(view: GroupView) -> bool:
    """Its instances have yet to follow the desired capacity, so what sets that is beside the point."""
    return (
        bool(surplus_in_service(view.group))
        or any(member.lifecycle_state != IN_SERVICE for member in view.group.instances if member.has_known_state)
        or view.group.surplus < 0
    )

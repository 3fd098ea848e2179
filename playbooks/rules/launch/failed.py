"""EC2 didn't start the instance. The three rules differ in what its error comes down to."""

from collections.abc import Iterator
from itertools import takewhile

from playbooks import wording
from playbooks.model.aws.history import Activity
from playbooks.model.aws.machines import Nodegroup
from playbooks.model.secrets import redact
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.asg.commands import autoscaling
from playbooks.views.group.template import instance_type_of
from playbooks.views.launch.attempts import RECENT_SECONDS
from playbooks.views.launch.errors import at_fault, cause_of
from playbooks.views.launch.view import LaunchView

STILL_SHORT_SECONDS = 900
_LAUNCH_ISSUES = (
    "AsgInstanceLaunchFailures",
    "InstanceLimitExceeded",
    "InsufficientFreeAddresses",
    "NotFound",
    "Invalid",
)


@rule("launch.quota", applies_to=scopes.LAUNCHES, rank=Rank.LAUNCH_REFUSED)
def quota(launches: LaunchView) -> Iterator[Found]:
    """EC2 refuses the launch because the account has reached a quota."""
    return _failed(launches, "quota")


@rule("launch.no-capacity", applies_to=scopes.LAUNCHES, rank=Rank.LAUNCH_REFUSED + 1)
def no_capacity(launches: LaunchView) -> Iterator[Found]:
    """EC2 has no instance of the type to give, On-Demand or Spot."""
    return _failed(launches, "no-capacity")


@rule("launch.rejected", applies_to=scopes.LAUNCHES, rank=Rank.LAUNCH_REFUSED + 2)
def rejected(launches: LaunchView) -> Iterator[Found]:
    """EC2 rejects the launch because of a key, image, template, zone, subnet, target group, role or permission, or
    the state of the account.
    """
    return _failed(launches, "rejected")


def _failed(launches: LaunchView, cause: str) -> Iterator[Found]:
    view, group = launches.view, launches.view.group
    failures = _latest_failures(launches)
    error = failures[0].error if failures else _told_by_eks(launches)
    if not error or cause_of(error) != cause:
        return
    facts = {
        "error": error,
        "failures": len(failures),
        "at": failures[0].start_time if failures else None,
        "instance_type": instance_type_of(view),
        "zones": group.availability_zones,
        "is_spot": "spot" in error.lower(),
        "at_fault": at_fault(error),
    }
    look = autoscaling(view, "DescribeScalingActivities", MaxItems=5)
    if cause == "quota":
        look = wording.aws("service-quotas", "ListServiceQuotas", {"ServiceCode": "ec2"})
    # The autoscaler takes the desired capacity back after a failure, so its group isn't short for long.
    is_wanted = group.surplus < 0 or bool(launches.only) or view.cluster.is_kubernetes or _is_retrying(launches)
    # An instance that has started shows that there is capacity, but one with a bad key dies later.
    is_wanted = is_wanted and not (cause != "rejected" and group.surplus >= 0 and _is_retrying(launches))
    is_wanted = is_wanted and not (group.surplus >= 0 and all(each.is_in_background for each in failures))
    yield Found(Role.HOLDS if is_wanted else Role.NOTE, facts, commands=[look])


def _latest_failures(launches: LaunchView) -> list[Activity]:
    view = launches.view
    ended = [each for each in view.activities if each.is_launch and (each.is_warming_up or not each.is_open)]
    if launches.only:
        return [each for each in ended if each.instance_id == launches.only and _is_refusal(each)]
    failures = [each for each in takewhile(lambda each: each.has_failed, ended) if _is_refusal(each)]
    if view.group.surplus < 0:
        # Some of a batch may start while the rest can't.
        return failures or [e for e in ended if _is_refusal(e) and view.age(e.start_time) <= STILL_SHORT_SECONDS]
    return failures if failures and view.age(failures[0].start_time) <= RECENT_SECONDS else []


def _is_refusal(activity: Activity) -> bool:
    """A hook's rejection, or a launch that someone called off, is no fault of EC2's."""
    if not activity.has_failed or activity.says("Lifecycle Action"):
        return False
    is_called_off = activity.says("Client.UserInitiatedShutdown", "Client.InstanceInitiatedShutdown")
    return activity.status_code == "Failed" or (
        activity.says("Termination Reason", "Validating load balancer") and not is_called_off
    )


def _is_retrying(launches: LaunchView) -> bool:
    return any(each.launch and each.launch.status_code in ("PreInService", "InProgress") for each in launches.present)


def _told_by_eks(launches: LaunchView) -> str:
    nodegroup = launches.view.nodegroup
    if launches.view.group.surplus >= 0 or launches.only or not isinstance(nodegroup, Nodegroup):
        return ""
    issues = (each for each in nodegroup.health.issues if any(word in each.code for word in _LAUNCH_ISSUES))
    return next((redact(f"{each.code}: {each.message}") for each in issues), "")

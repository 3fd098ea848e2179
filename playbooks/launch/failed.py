"""launch.quota, launch.no-capacity and launch.rejected: EC2 didn't start the instance."""

from collections.abc import Iterator
from itertools import takewhile

from playbooks import wording
from playbooks.groups.findings import autoscaling, finding
from playbooks.model.aws.history import Activity
from playbooks.model.aws.machines import Nodegroup
from playbooks.model.report import Finding, Role
from playbooks.model.secrets import redact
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


def failed(launches: LaunchView) -> Iterator[Finding]:
    view, group = launches.view, launches.view.group
    failures = _latest_failures(launches)
    error = failures[0].error if failures else _told_by_eks(launches)
    if not error:
        return
    cause = cause_of(error)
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
    yield finding(view, f"launch.{cause}", Role.HOLDS if is_wanted else Role.NOTE, facts, commands=[look])


def _latest_failures(launches: LaunchView) -> list[Activity]:
    view = launches.view
    ended = [each for each in view.activities if each.is_launch and not each.is_open]
    if launches.only:
        return [each for each in ended if each.instance_id == launches.only and _is_refusal(each)]
    failures = [each for each in takewhile(lambda each: not each.is_successful, ended) if _is_refusal(each)]
    if view.group.surplus < 0:
        # Some of a batch may start while the rest can't.
        return failures or [e for e in ended if _is_refusal(e) and view.age(e.start_time) <= STILL_SHORT_SECONDS]
    return failures if failures and view.age(failures[0].start_time) <= RECENT_SECONDS else []


def _is_refusal(activity: Activity) -> bool:
    """A hook's rejection, or a launch that someone called off, is no fault of EC2's."""
    if not activity.has_failed or activity.says("Lifecycle Action"):
        return False
    is_called_off = activity.says("Client.UserInitiatedShutdown", "Client.InstanceInitiatedShutdown")
    return activity.status_code == "Failed" or (activity.says("Termination Reason") and not is_called_off)


def _is_retrying(launches: LaunchView) -> bool:
    return any(each.launch and each.launch.status_code in ("PreInService", "InProgress") for each in launches.present)


def _told_by_eks(launches: LaunchView) -> str:
    nodegroup = launches.view.nodegroup
    if launches.view.group.surplus >= 0 or launches.only or not isinstance(nodegroup, Nodegroup):
        return ""
    issues = (each for each in nodegroup.health.issues if any(word in each.code for word in _LAUNCH_ISSUES))
    return next((redact(f"{each.code}: {each.message}") for each in issues), "")

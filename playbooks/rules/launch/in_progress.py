from collections.abc import Iterator
from datetime import timedelta

from playbooks.model import LAUNCH_WAIT, Unread
from playbooks.model.aws.groups import LAUNCHING
from playbooks.rules import Found, Rank, Role, any_finding, rule, scopes
from playbooks.rules.asg.commands import autoscaling
from playbooks.views.group.template import is_startup_taint
from playbooks.views.launch.attempts import Attempt
from playbooks.views.launch.boot_time import measured
from playbooks.views.launch.view import LaunchView

STARTS_WITHIN = 600


@rule("launch.in-progress", applies_to=scopes.LAUNCHES, rank=Rank.UNDER_WAY + 2, unless=any_finding(Role.HOLDS))
def in_progress(launches: LaunchView) -> Iterator[Found]:
    """Instances are booting, and are within their time. That is held once one has been `Pending` for 15 minutes."""
    view, allowed = launches.view, launches.provision_seconds
    booting = [each for each in launches.present if _is_booting(launches, each)]
    is_starting = view.group.surplus < 0 and not launches.only and not view.group.suspension("Launch")
    if not booting and not (is_starting and _has_nothing_against_it(launches)):
        return
    latest, usual = booting[0] if booting else None, measured(launches.attempts)
    facts = {
        "instances": [each.instance_id for each in booting],
        "age": latest.age if latest else None,
        "stage": _stage(launches, latest) if latest else "requested",
        "last_line": latest.log.last_line if latest and not latest.node and latest.log else None,
        "usual": usual.seconds if usual else None,
        "allowed": allowed if view.autoscaler else None,
    }
    pending = [each for each in booting if each.member and each.member.lifecycle_state == "Pending"]
    is_overdue = not launches.sees_nodes and any((each.age or 0) > allowed for each in pending)
    if is_overdue:
        look = autoscaling(view, "DescribeScalingActivities", MaxItems=5)
        yield Found(Role.HOLDS, facts | {"age": booting[-1].age}, commands=[look])
        return
    began = latest.requested_at if latest and view.autoscaler else None
    ends_at = began + timedelta(seconds=allowed) if began else None
    yield Found(Role.WAITS, facts, ends_at=ends_at if ends_at and ends_at > view.world.now else None)


def _is_booting(launches: LaunchView, attempt: Attempt) -> bool:
    state = attempt.member.lifecycle_state if attempt.member else ""
    if not launches.sees_nodes:
        return state in LAUNCHING and state != LAUNCH_WAIT
    if attempt.node is None:
        return attempt in launches.unjoined
    is_young = attempt.age is not None and attempt.age <= 2 * launches.provision_seconds
    return is_young and (not attempt.is_up or any(map(is_startup_taint, attempt.node.spec.taints)))


def _has_nothing_against_it(launches: LaunchView) -> bool:
    """The group is short, and AWS hasn't tried yet."""
    view = launches.view
    activities = view.world.account.activities(view.group.name)
    latest = None if isinstance(activities, Unread) else next((each for each in activities if each.is_launch), None)
    # A launch for this very size, long ago, shows that the shortage isn't new.
    is_old = (
        latest and latest.says(f"to {view.group.desired_capacity}.") and view.age(latest.start_time) > STARTS_WITHIN
    )
    return not isinstance(activities, Unread) and not (latest and latest.has_failed) and not is_old


def _stage(launches: LaunchView, attempt: Attempt) -> str:
    if attempt.node is None:
        return "booting" if launches.sees_nodes else "starting"
    if attempt.is_up:
        return "agents"
    return "gpu" if attempt.node.is_ready else "registered"

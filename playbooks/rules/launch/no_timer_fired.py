from collections.abc import Iterator

from playbooks.model import Unread
from playbooks.rules import Found, Rank, Role, any_finding, rule, scopes
from playbooks.views.launch.view import LaunchView


@rule("launch.no-timer-fired", applies_to=scopes.LAUNCHES, rank=Rank.REMARK + 2, unless=any_finding())
def no_timer_fired(launches: LaunchView) -> Iterator[Found]:
    """The latest launch came up in time, or was ended before any of the group's or the autoscaler's timers ran out.
    If something gave up on it, look for a timeout elsewhere, such as in the job that waited. This is a note.
    """
    view = launches.view
    latest = next((each for each in launches.attempts if launches.only in ("", each.instance_id)), None)
    if latest is None or not (latest.is_recent or launches.only) or not launches.sees_nodes:
        return
    if latest.is_present and latest.in_service_at is None and latest.launch:
        return  # its hook is still running
    if isinstance(view.cluster.autoscaler, Unread):
        return  # its timer may be the one
    fired, removal = launches.timed_out_at, latest.removal
    if fired and latest.requested_at and fired > latest.requested_at:
        return
    was_ended = (
        removal is not None and removal.says("a user request") and (latest.age or 0) < launches.provision_seconds
    )
    if was_ended or (latest.boot_seconds and latest.boot_seconds <= launches.provision_seconds):
        facts = {
            "instance": latest.instance_id,
            "boot": latest.boot_seconds,
            "ended_after": latest.age if was_ended else None,
            "allowed": launches.provision_seconds if view.autoscaler else None,
        }
        yield Found(Role.NOTE, facts)

from collections.abc import Iterator

from playbooks.fixes.kinds.asg_timers import SetTimer
from playbooks.rules import Found, Rank, Role, hides, rule, scopes
from playbooks.rules.launch.not_ready import READY_WITHIN_SECONDS
from playbooks.views.launch.boot_time import BootTime, measured, more_time_would_do
from playbooks.views.launch.view import LaunchView


@rule(
    "launch.timeout",
    applies_to=scopes.LAUNCHES,
    rank=Rank.FAILED_START + 7,
    supersedes=[hides("launch.unregistered", when=Role.HOLDS)],
)
def timeout(launches: LaunchView) -> Iterator[Found]:
    """The autoscaler's `--max-node-provision-time` ends before a healthy boot does."""
    view, allowed = launches.view, launches.provision_seconds
    if view.autoscaler is None:
        return
    late = [each for each in launches.unjoined if (each.age or 0) > allowed]
    cut_short = [*late, *launches.given_up]
    boot = more_time_would_do(launches.attempts, cut_short) if cut_short else _slow_success(launches)
    if boot is None:
        return
    attempt = next(each for each in launches.attempts if each.instance_id == boot.instance_id)
    is_left = attempt.is_up and view.cluster.work_on(attempt.instance_id) == []
    facts = {
        "allowed": allowed,
        "boot": boot.seconds,
        "instance": boot.instance_id,
        "is_guess": boot.is_guess,
        "last_line": attempt.log.last_line if boot.is_guess and attempt.was_progressing and attempt.log else None,
        "timed_out_at": launches.timed_out_at,
        "removed": [each.instance_id for each in launches.given_up],
        "left_behind": attempt.node.name if is_left and attempt.node else None,
    }
    is_current = boot.seconds > allowed and (bool(cut_short) or attempt.is_recent)
    yield Found(Role.HOLDS if is_current else Role.NOTE, facts, edits=[SetTimer.sized_from(boot, "provision")])


def _slow_success(launches: LaunchView) -> BootTime | None:
    """The latest launch came up, but after the autoscaler had given up on it."""
    if not launches.sees_nodes:
        return _slow_script(launches)
    latest = next((each for each in launches.present if each.is_up), None)
    if latest is None or not latest.boot_seconds or latest.requested_at is None or latest.ready_at is None:
        return None
    fired = launches.timed_out_at
    was_given_up = fired is not None and latest.requested_at < fired <= latest.ready_at
    # Ready long after registering may be a recovery, not the end of a boot.
    is_one_boot = latest.boot_seconds - (latest.seconds_to(latest.registered_at) or 0) <= READY_WITHIN_SECONDS
    is_too_slow = is_one_boot and latest.boot_seconds > launches.provision_seconds
    return measured([latest]) if was_given_up or is_too_slow else None


def _slow_script(launches: LaunchView) -> BootTime | None:
    """With no nodes to look at: the autoscaler gave up while the boot script was still at work."""
    latest, fired = next(iter(launches.present), None), launches.timed_out_at
    if latest is None or fired is None or latest.requested_at is None or fired < latest.requested_at or not latest.log:
        return None
    reached = latest.log.finished_at or (latest.log.last_at if latest.was_progressing else 0)
    is_slow = reached > launches.provision_seconds and not latest.log.error
    return BootTime(round(reached), latest.instance_id, is_guess=True) if is_slow else None

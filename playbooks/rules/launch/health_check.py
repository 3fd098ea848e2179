"""The group's own health check ends new instances. The two rules differ in whether more time would help."""

from collections.abc import Iterator
from typing import Any

from playbooks.fixes.kinds.asg_timers import SetTimer
from playbooks.rules import Found, Rank, Role, hides, rule, scopes
from playbooks.rules.launch.host_commands import console_command
from playbooks.views.launch.attempts import Attempt
from playbooks.views.launch.boot_time import more_time_would_do
from playbooks.views.launch.view import LaunchView

REPEATED = 2


@rule(
    "launch.grace-period",
    applies_to=scopes.LAUNCHES,
    rank=Rank.FAILED_START,
    supersedes=[hides("launch.unhealthy"), hides("launch.unregistered", when=Role.HOLDS)],
)
def grace_period(launches: LaunchView) -> Iterator[Found]:
    """The group's health check ends new instances that more time would save."""
    killed = _killed(launches)
    if killed and _is_graced(killed[0]) and (boot := more_time_would_do(launches.attempts, killed)):
        facts = _facts(launches) | {"boot": boot.seconds, "booted": None if boot.is_guess else boot.instance_id}
        is_mended = launches.view.group.health_check_grace_period >= boot.with_margin
        yield Found(Role.NOTE if is_mended else Role.HOLDS, facts, edits=[SetTimer.sized_from(boot, "grace")])


@rule("launch.unhealthy", applies_to=scopes.LAUNCHES, rank=Rank.FAILED_START + 2)
def unhealthy(launches: LaunchView) -> Iterator[Found]:
    """The group's health check ends new instances, and nothing shows that more time would help. One such end
    without a boot error is only a note.
    """
    if killed := _killed(launches):
        facts = _facts(launches) | {"is_graced": _is_graced(killed[0])}
        role = Role.HOLDS if len(killed) >= REPEATED or facts["error"] or launches.only else Role.NOTE
        yield Found(role, facts, commands=[console_command(killed[0].instance_id, is_running=False)])


def _killed(launches: LaunchView) -> list[Attempt]:
    return [] if launches.view.group.is_torn_down and not launches.only else launches.killed


def _is_graced(attempt: Attempt) -> bool:
    """Grace doesn't cover an instance that stops, or one that someone marks unhealthy."""
    return attempt.removal is not None and not attempt.removal.says("terminated or stopped", "user health-check")


def _facts(launches: LaunchView) -> dict[str, Any]:
    group, killed = launches.view.group, launches.killed
    cause = killed[0].removal.cause if killed[0].removal else ""
    log = next((each.log for each in killed[:3] if each.log), None)
    return {
        "instances": [each.instance_id for each in killed],
        "check": group.health_check_type,
        "grace": group.health_check_grace_period,
        "lived": killed[0].age,
        "cause": cause.partition("in response to ")[2].partition(".")[0] or cause,
        "last_line": log.last_line if log else None,
        "error": log.error if log else None,
        "finished_at": log.finished_at if log else None,
    }

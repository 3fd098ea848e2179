"""launch.grace-period and launch.unhealthy: the group's own health check ends new instances."""

from collections.abc import Iterator

from playbooks.groups.findings import finding
from playbooks.launch.host_commands import console_command
from playbooks.model.report import Finding, Role
from playbooks.views.launch.boot_time import more_time_would_do
from playbooks.views.launch.view import LaunchView

REPEATED = 2


def health_check(launches: LaunchView) -> Iterator[Finding]:
    view, killed = launches.view, launches.killed
    if not killed or (view.group.is_torn_down and not launches.only):
        return
    latest, removal = killed[0], killed[0].removal
    assert removal is not None
    log = next((each.log for each in killed[:3] if each.log), None)
    facts = {
        "instances": [each.instance_id for each in killed],
        "check": view.group.health_check_type,
        "grace": view.group.health_check_grace_period,
        "lived": latest.age,
        "cause": removal.cause.partition("in response to ")[2].partition(".")[0] or removal.cause,
        "last_line": log.last_line if log else None,
        "error": log.error if log else None,
        "finished_at": log.finished_at if log else None,
    }
    # Grace doesn't cover an instance that stops, or one that someone marks unhealthy.
    is_graced = not removal.says("terminated or stopped", "user health-check")
    boot = more_time_would_do(launches.attempts, killed) if is_graced else None
    if boot:
        facts |= {"boot": boot.seconds, "booted": None if boot.is_guess else boot.instance_id}
        is_mended = view.group.health_check_grace_period >= boot.with_margin
        yield finding(
            view, "launch.grace-period", Role.NOTE if is_mended else Role.HOLDS, facts, edits=[boot.edit("grace")]
        )
    else:
        role = Role.HOLDS if len(killed) >= REPEATED or facts["error"] or launches.only else Role.NOTE
        facts["is_graced"] = is_graced
        yield finding(
            view, "launch.unhealthy", role, facts, commands=[console_command(latest.instance_id, is_running=False)]
        )

"""Runs the launch rules on one group."""

from playbooks.advice import no_effect
from playbooks.launch.failed import failed
from playbooks.launch.gpu_missing import gpu_missing
from playbooks.launch.health_check import health_check
from playbooks.launch.in_progress import in_progress
from playbooks.launch.no_timer_fired import no_timer_fired
from playbooks.launch.not_ready import not_ready
from playbooks.launch.startup_taint import startup_taint
from playbooks.launch.timeout import timeout
from playbooks.launch.unregistered import unregistered
from playbooks.model.report import Finding, Role
from playbooks.views.launch.view import LaunchView

FAULTS = (failed, health_check, timeout, not_ready, gpu_missing, startup_taint)


def launch_findings(launches: LaunchView) -> list[Finding]:
    found = [each for rule in FAULTS for each in rule(launches)]
    # Where more time would do, not having joined is only the symptom.
    if not any(each.code in ("launch.timeout", "launch.grace-period") and each.role is Role.HOLDS for each in found):
        found += unregistered(launches)
    if not any(each.role is Role.HOLDS for each in found):
        found += in_progress(launches)
    if not found:
        found += no_timer_fired(launches)
    has_unjoined = any(each.code == "launch.unregistered" for each in found)
    return [*found, *no_effect.on_group(launches.view, has_unjoined=has_unjoined)]

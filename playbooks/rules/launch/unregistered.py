from collections.abc import Iterator

from playbooks.model.aws.machines import Nodegroup
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.launch.host_commands import JOINING, console_command, on_host
from playbooks.views.launch.attempts import Attempt
from playbooks.views.launch.view import LaunchView

JOINS_WITHIN_SECONDS = 300  # of the end of its boot script
CONSOLES_READ = 3


@rule("launch.unregistered", applies_to=scopes.LAUNCHES, rank=Rank.FAILED_START + 1)
def unregistered(launches: LaunchView) -> Iterator[Found]:
    """An instance runs but is no Node. That is reported after the provision time, after a boot error, or 5 minutes
    after its boot script finished.
    """
    view, unjoined = launches.view, launches.unjoined
    late = [each for each in unjoined if each.age is None or each.age > launches.provision_seconds]
    broken = [each for each in unjoined[:CONSOLES_READ] if each not in late and _has_stopped(each)]
    if view.cluster.is_kubernetes and not launches.sees_nodes:
        broken = [each for each in launches.present[:CONSOLES_READ] if each.log and each.log.error]
    stuck = [*broken, *late]
    if not stuck and not launches.given_up:
        return
    told = next((each for each in (*stuck, *launches.given_up)[:CONSOLES_READ] if each.log), None)
    log, nodegroup = told.log if told else None, view.nodegroup
    issues = nodegroup.health.issues if isinstance(nodegroup, Nodegroup) else ()
    facts = {
        "sees_nodes": launches.sees_nodes,
        "instances": [each.instance_id for each in stuck],
        "age": max((each.age for each in stuck if each.age is not None), default=None),
        "removed": [each.instance_id for each in launches.given_up],
        "error": log.error if log else None,
        "finished_at": log.finished_at if log else None,
        "last_line": log.last_line if log else None,
        "is_progressing": told is not None and told.was_progressing,
        "issues": [each.code for each in issues],
        "is_at_min": view.autoscaler is not None and view.group.desired_capacity <= view.group.min_size,
    }
    first = (stuck or launches.given_up)[0]
    commands = on_host(first.instance_id, *JOINING) if stuck else [console_command(first.instance_id, is_running=False)]
    yield Found(Role.HOLDS, facts, commands=commands)


def _has_stopped(attempt: Attempt) -> bool:
    log = attempt.log
    if log is None:
        return False
    return bool(log.error) or (
        log.finished_at is not None and (attempt.age or 0) > log.finished_at + JOINS_WITHIN_SECONDS
    )

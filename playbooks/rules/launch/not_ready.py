from collections.abc import Iterator

from playbooks import wording
from playbooks.model import Pod, or_empty
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.launch.host_commands import READINESS, on_host
from playbooks.views.group.template import is_declared, is_startup_taint
from playbooks.views.launch.attempts import FIRST_READY_SECONDS, Attempt
from playbooks.views.launch.view import LaunchView

READY_WITHIN_SECONDS = 300  # of registering
_ONLY_STARTING = ("ContainerCreating", "PodInitializing", "Pending", "not Ready")


@rule("launch.not-ready", applies_to=scopes.LAUNCHES, rank=Rank.FAILED_START + 4)
def not_ready(launches: LaunchView) -> Iterator[Found]:
    """A Node isn't Ready 5 minutes after it registered, or one of its DaemonSet pods is failing."""
    view = launches.view
    unready = [each for each in launches.present if each.node and (not each.node.is_ready or _is_still_tainted(each))]
    stuck = [each for each in unready if _is_stuck(launches, each)]
    if not stuck:
        return
    first = min(stuck, key=_was_ready)
    assert first.node is not None
    ready, agents = first.node.status.condition("Ready"), failing_agents(first)
    facts = {
        "nodes": [each.node.name for each in (first, *(each for each in stuck if each is not first)) if each.node],
        "instance": first.instance_id,
        "since": ready.last_transition_time or first.registered_at,
        "was_ready": _was_ready(first),
        "said": "" if ready.is_true else ready.message or ready.reason,
        "taints": [each.key for each in first.node.spec.taints if is_declared(view, each) and is_startup_taint(each)],
        "agents": [f"{pod.path} is {pod.trouble}" for pod in agents],
    }
    logs = [wording.kubectl("logs", view.world.ref(pod), "--all-containers", "--tail=50") for pod in agents[:1]]
    role = Role.NOTE if facts["was_ready"] and not launches.only else Role.HOLDS
    commands = [*logs, *on_host(first.instance_id, *READINESS)]
    yield Found(role, facts, subject=view.world.ref(first.node), commands=commands)


def failing_agents(attempt: Attempt) -> list[Pod]:
    pods = or_empty(attempt.view.world.pods_on(attempt.node.name)) if attempt.node else ()
    return [pod for pod in pods if pod.is_daemon and not pod.is_ready and pod.trouble not in _ONLY_STARTING]


def _is_still_tainted(attempt: Attempt) -> bool:
    """The autoscaler counts a node with a declared start-up taint as unready."""
    taints = attempt.node.spec.taints if attempt.node else ()
    return any(is_startup_taint(taint) and is_declared(attempt.view, taint) for taint in taints)


def _is_stuck(launches: LaunchView, attempt: Attempt) -> bool:
    since = attempt.registered_at
    if since is None or failing_agents(attempt) or _was_ready(attempt):
        return True
    is_in_time = attempt.age is not None and attempt.age <= launches.provision_seconds
    return attempt.view.age(since) > READY_WITHIN_SECONDS and not (is_in_time and attempt.was_progressing)


def _was_ready(attempt: Attempt) -> bool:
    node, registered = attempt.node, attempt.registered_at
    changed = node.status.condition("Ready").last_transition_time if node and not node.is_ready else None
    return bool(changed and registered and (changed - registered).total_seconds() > FIRST_READY_SECONDS)

from collections.abc import Iterator

from playbooks.fixes.kinds.autoscaler_set_flag import SetFlag
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.launch.not_ready import READY_WITHIN_SECONDS, failing_agents
from playbooks.views.autoscaler.flags import SINCE
from playbooks.views.group.template import is_declared, is_startup_taint
from playbooks.views.launch.view import LaunchView


@rule("launch.startup-taint", applies_to=scopes.LAUNCHES, rank=Rank.FAILED_START + 6)
def startup_taint(launches: LaunchView) -> Iterator[Found]:
    """A new node has a taint that its agent will remove, and the autoscaler wasn't told so. That is held after 5
    minutes.
    """
    view, autoscaler = launches.view, launches.view.autoscaler
    tainted = [
        (attempt, attempt.node, taint)
        for attempt in launches.present
        if attempt.node
        for taint in attempt.node.spec.taints
        if taint.repels and is_startup_taint(taint) and not is_declared(view, taint)
    ]
    if not tainted:
        return
    attempt, node, _ = tainted[-1]
    keys = sorted({taint.key for _, _, taint in tainted})
    is_stuck = attempt.registered_at is None or view.age(attempt.registered_at) > READY_WITHIN_SECONDS
    # Newer releases still take the older flag, so that is the choice when in doubt.
    is_new = autoscaler is not None and (autoscaler.version or ()) >= SINCE["startup-taint"]
    flag = "startup-taint" if is_new else "ignore-taint"
    facts = {
        "node": node.name,
        "taints": keys,
        "flag": flag if autoscaler else None,
        "is_stuck": is_stuck,
        "agents": [f"{pod.path} is {pod.trouble}" for pod in failing_agents(attempt)],
    }
    edits = [SetFlag(flag, key) for key in keys] if autoscaler else []
    role = Role.HOLDS if is_stuck or facts["agents"] else Role.WAITS
    yield Found(role, facts, subject=view.world.ref(node), edits=edits)

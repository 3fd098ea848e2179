from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta

from playbooks import wording
from playbooks.model import Workload, kinds
from playbooks.model.workloads import WorkloadStatus
from playbooks.rules import Found, Rank, Role, demotes, rule, scopes
from playbooks.views.workload.view import WorkloadView

NO_DEADLINE = 2**31 - 1


@rule(
    "workload.rollout-stuck",
    applies_to=scopes.WORKLOAD,
    rank=Rank.FAILED_START + 1,
    supersedes=[demotes("workload.no-autoscaler")],
)
def rollout_stuck(view: WorkloadView) -> Iterator[Found]:
    """An unfinished rollout keeps surge or canary pods above the count. That is a wait while it makes progress."""
    workload, count = view.workload, view.replicas
    status = workload.status if workload and workload.kind in (kinds.DEPLOYMENT.name, kinds.ROLLOUT.name) else None
    if workload is None or status is None or count is None or not workload.is_mid_rollout:
        return
    stall = _stall(workload, status, view.world.now)
    extra = status.replicas - count
    if extra <= 0 and not stall:
        return
    unready = Counter(pod.trouble for pod in view.own_pods if pod.is_live and not pod.is_ready)
    facts = {
        "pods": status.replicas,
        "extra": max(0, extra),
        "updated": status.updated_replicas,
        "stall": stall,
        "message": status.message or status.condition("Progressing").message,
        "troubles": [f"{number} {trouble}" for trouble, number in unready.most_common()],
    }
    role = Role.HOLDS if stall else Role.WAITS
    if extra <= 0:
        role = Role.NOTE
    commands = [_way_out(view, stall)] if stall else []
    yield Found(role, facts, commands=commands)


def _stall(workload: Workload, status: WorkloadStatus, now: datetime) -> str:
    """Why the rollout won't finish by itself, if it won't."""
    progressing = status.condition("Progressing")
    if workload.spec.paused:
        return "paused"
    if status.phase == "Paused":
        return "" if _resumes_by_itself(workload, status) else "paused"
    if progressing.is_false or status.phase == "Degraded":
        return "failed"
    deadline, strategy = workload.spec.progress_deadline_seconds, workload.spec.strategy
    # Argo keeps the old pods for a while after a promotion.
    delay = max((each.scale_down_delay_seconds for each in (strategy.canary, strategy.blue_green) if each), default=0)
    last_progress = progressing.last_update_time
    is_late = last_progress is not None and now > last_progress + timedelta(seconds=deadline + delay + 60)
    return "failed" if is_late or deadline == NO_DEADLINE else ""


def _resumes_by_itself(workload: Workload, status: WorkloadStatus) -> bool:
    strategy, index = workload.spec.strategy, status.current_step_index
    if strategy.canary and index is not None and index < len(strategy.canary.steps):
        return bool((strategy.canary.steps[index].pause or {}).get("duration"))
    return strategy.blue_green is not None and strategy.blue_green.auto_promotion_enabled


def _way_out(view: WorkloadView, stall: str) -> str:
    ref = view.workload_ref
    if ref.kind == kinds.ROLLOUT.name:
        return wording.kubectl_words("argo", "rollouts", "get", "rollout", ref.name, "-n", ref.namespace)
    return wording.kubectl("rollout resume" if stall == "paused" else "rollout undo", ref)

from collections import Counter
from collections.abc import Iterator

from playbooks import wording
from playbooks.controllers.rollout import course_of
from playbooks.model import kinds
from playbooks.rules import Found, Rank, Role, demotes, rule, scopes
from playbooks.views.workload.view import WorkloadView


@rule(
    "workload.rollout-stuck",
    applies_to=scopes.WORKLOAD,
    rank=Rank.FAILED_START + 1,
    supersedes=[demotes("workload.no-autoscaler")],
)
def rollout_stuck(view: WorkloadView) -> Iterator[Found]:
    """An unfinished rollout keeps surge or canary pods above the count. That is a wait while it makes progress,
    during an analysis, a timed pause or the delay after an abort, and held where it needs a person.
    """
    workload, count = view.workload, view.replicas
    status = workload.status if workload and workload.kind in (kinds.DEPLOYMENT.name, kinds.ROLLOUT.name) else None
    if workload is None or status is None or count is None or not workload.is_mid_rollout:
        return
    course = course_of(workload, status, view.replica_sets.values(), view.world.now)
    stall = course.stage if course.is_stalled else ""
    extra = status.replicas - count
    if extra <= 0 and not stall:
        return
    unready = Counter(pod.trouble for pod in view.own_pods if pod.is_live and not pod.is_ready)
    facts = {
        "pods": status.replicas,
        "extra": max(0, extra),
        "updated": status.updated_replicas,
        "stall": stall,
        "stage": course.stage,
        "message": status.message or status.condition("Progressing").message,
        "troubles": [f"{number} {trouble}" for trouble, number in unready.most_common()],
    }
    role = Role.HOLDS if stall else Role.WAITS
    if extra <= 0:
        role = Role.NOTE
    commands = [_way_out(view, stall)] if stall else []
    yield Found(role, facts, commands=commands, ends_at=course.ends_at)


def _way_out(view: WorkloadView, stall: str) -> str:
    ref = view.workload_ref
    if ref.kind == kinds.ROLLOUT.name:
        return wording.kubectl_words("argo", "rollouts", "get", "rollout", ref.name, "-n", ref.namespace)
    return wording.kubectl("rollout resume" if stall == "paused" else "rollout undo", ref)

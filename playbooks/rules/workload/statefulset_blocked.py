from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from playbooks import wording
from playbooks.model import Pod, Workload, kinds
from playbooks.rules import Found, Rank, Role, demotes, rule, scopes
from playbooks.views.workload.view import WorkloadView


@rule(
    "workload.statefulset-blocked",
    applies_to=scopes.WORKLOAD,
    rank=Rank.FAILED_START,
    supersedes=[demotes("workload.no-autoscaler")],
)
def statefulset_blocked(view: WorkloadView) -> Iterator[Found]:
    """A StatefulSet removes no pod while one that stays is missing or, if it is ordered, unhealthy."""
    workload, count = view.workload, view.replicas
    if workload is None or workload.kind != kinds.STATEFUL_SET.name or count is None:
        return
    if view.pods is None:
        yield from _from_status(view, workload, count)
        return
    pods = {int(suffix): pod for pod in view.own_pods if (suffix := pod.name.rpartition("-")[2]).isdecimal()}
    staying = range(workload.spec.ordinals.start, workload.spec.ordinals.start + count)
    leaving = [pods[ordinal] for ordinal in sorted(pods, reverse=True) if ordinal not in staying]
    if all(pod.is_terminating for pod in leaving):
        return
    is_ordered = workload.spec.pod_management_policy != "Parallel"
    base: dict[str, Any] = {"leaving": [pod.name for pod in leaving], "trouble": "", "error": ""}

    missing = next((ordinal for ordinal in staying if ordinal not in pods), None)
    error = _failed_create(view) if missing is not None else ""
    kept = [pod for ordinal, pod in sorted(pods.items()) if ordinal in staying]
    if missing is not None and (error or is_ordered):
        facts = base | {"problem": "missing", "blocker": f"{workload.name}-{missing}", "error": error}
        yield Found(Role.HOLDS, facts, commands=[wording.kubectl("describe", view.workload_ref)])
    elif is_ordered and (blocker := _unhealthy_blocker(kept, leaving)):
        trouble = "Terminating" if blocker.is_terminating else blocker.trouble
        problem = "unhealthy" if blocker in kept else "two-unhealthy"
        facts = base | {"problem": problem, "blocker": blocker.name, "trouble": trouble}
        look = wording.kubectl("describe", view.world.ref(blocker))
        yield Found(Role.HOLDS, facts, commands=[look])
    elif is_ordered and (settling := _settling(kept, workload, view.world.now)):
        facts = base | {"problem": "settling", "blocker": settling[1]}
        yield Found(Role.WAITS, facts, ends_at=settling[0])


def _unhealthy_blocker(kept: list[Pod], leaving: list[Pod]) -> Pod | None:
    if unhealthy := next((pod for pod in kept if not pod.is_ready or pod.is_terminating), None):
        return unhealthy
    # An unhealthy pod is removed only while it is the lowest unhealthy one.
    if leaving[0].is_ready or leaving[0].is_terminating:
        return None
    return next((pod for pod in reversed(leaving[1:]) if not pod.is_ready), None)


def _settling(kept: list[Pod], workload: Workload, now: datetime) -> tuple[datetime, str] | None:
    wait = timedelta(seconds=workload.spec.min_ready_seconds)
    since = ((pod.status.condition("Ready").last_transition_time, pod.name) for pod in kept)
    return max(((ready + wait, name) for ready, name in since if ready and ready + wait > now), default=None)


def _failed_create(view: WorkloadView) -> str:
    events = view.world.events(view.workload_ref)
    return next((event.message for event in reversed(events) if event.reason == "FailedCreate"), "")


def _from_status(view: WorkloadView, workload: Workload, count: int) -> Iterator[Found]:
    status = workload.status
    is_ordered = workload.spec.pod_management_policy != "Parallel"
    if status and is_ordered and status.replicas > max(count, status.ready_replicas):
        facts = {"problem": "unseen", "pods": status.replicas, "ready": status.ready_replicas}
        yield Found(Role.UNCLEAR, facts)

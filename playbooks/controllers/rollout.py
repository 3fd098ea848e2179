"""Whether a Deployment's or an Argo Rollout's update ends by itself. Upstream: rollout/ in argoproj/argo-rollouts."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from playbooks.model import Workload
from playbooks.model.durations import parse_duration
from playbooks.model.workloads import CanaryStep, PauseCondition, WorkloadStatus

NO_DEADLINE = 2**31 - 1
LONGEST_ANALYSIS = timedelta(days=1)
SLACK = timedelta(minutes=2)


class Course(NamedTuple):
    stage: str  # progressing, analysis, paused, inconclusive, aborted, retiring or failed
    is_stalled: bool
    ends_at: datetime | None = None  # of this stage


def course_of(workload: Workload, status: WorkloadStatus, replica_sets: Iterable[Workload], now: datetime) -> Course:
    deadline = max(filter(None, map(_scale_down_deadline, replica_sets)), default=None)
    if workload.spec.paused:
        return Course("paused", is_stalled=True)
    if status.abort:
        end = _end_of_abort(workload, status)
        return _until("aborted", None if end is None and status.aborted_at else deadline or end, now)
    if status.phase == "Paused" or status.pause_conditions:
        return _of_pause(workload, status, now)
    progressing = status.condition("Progressing")
    if progressing.is_false or status.phase == "Degraded":
        return Course("failed", is_stalled=True)
    if _is_analysing(workload, status):
        # The progress deadline doesn't run meanwhile, so nothing but this ends the wait for one that never finishes.
        began = progressing.last_update_time
        return Course("analysis", is_stalled=began is not None and now - began > LONGEST_ANALYSIS)
    if deadline:
        return _until("retiring", deadline, now)
    seconds, strategy = workload.spec.progress_deadline_seconds, workload.spec.strategy
    # Argo keeps the old pods for a while after a promotion.
    delay = max((each.scale_down_delay_seconds for each in (strategy.canary, strategy.blue_green) if each), default=0)
    last = progressing.last_update_time
    is_late = last is not None and now > last + timedelta(seconds=seconds + delay + 60)
    return Course("failed", is_stalled=True) if is_late or seconds == NO_DEADLINE else Course("progressing", False)


def _until(stage: str, end: datetime | None, now: datetime) -> Course:
    is_stalled = end is None or now > end + SLACK
    return Course(stage, is_stalled, None if end is None or is_stalled else max(end, now))


def _scale_down_deadline(replica_set: Workload) -> datetime | None:
    with suppress(ValueError):
        deadline = datetime.fromisoformat(replica_set.metadata.annotations.get("scale-down-deadline", ""))
        return deadline if replica_set.spec.replicas and deadline.tzinfo else None
    return None


def _end_of_abort(workload: Workload, status: WorkloadStatus) -> datetime | None:
    """Only where traffic is routed do the new pods stay for a while, and a delay of 0 means for ever."""
    strategy, since = workload.spec.strategy, status.aborted_at or status.condition("Progressing").last_transition_time
    routed = strategy.blue_green or (strategy.canary if strategy.canary and strategy.canary.traffic_routing else None)
    if since is None or (routed and routed.abort_scale_down_delay_seconds == 0):
        return None
    return since + timedelta(seconds=routed.abort_scale_down_delay_seconds if routed else 0)


def _of_pause(workload: Workload, status: WorkloadStatus, now: datetime) -> Course:
    if any(each.reason.startswith("Inconclusive") for each in status.pause_conditions):
        return Course("inconclusive", is_stalled=True)  # this needs a person, even with auto-promotion
    pause = next(iter(status.pause_conditions), PauseCondition())
    length = _length_of_pause(workload, status) if pause.reason in ("", "CanaryPauseStep", "BlueGreenPause") else None
    if length is None or pause.start_time is None:
        return Course("paused", is_stalled=length is None)
    course, canary = _until("paused", pause.start_time + length, now), workload.spec.strategy.canary
    later = canary.steps[(status.current_step_index or 0) + 1 :] if canary else ()
    # The extra pods stay through the later steps too, and how long those take can't be told from here.
    has_more_waits = any(each.pause is not None or each.analysis or each.experiment for each in later)
    return course._replace(ends_at=None) if has_more_waits else course


def _length_of_pause(workload: Workload, status: WorkloadStatus) -> timedelta | None:
    blue_green, step = workload.spec.strategy.blue_green, _step(workload, status)
    if blue_green:
        return timedelta(seconds=blue_green.auto_promotion_seconds) if blue_green.auto_promotion_enabled else None
    written = str((step.pause or {}).get("duration", "")) if step else ""
    with suppress(ValueError, OverflowError):
        return parse_duration(f"{written}s" if written.isdecimal() else written)
    return None


def _is_analysing(workload: Workload, status: WorkloadStatus) -> bool:
    step, own = _step(workload, status), status.blue_green
    runs = (own.pre_promotion_analysis_run_status, own.post_promotion_analysis_run_status) if own else ()
    is_running = any(each and each.status in ("Pending", "Running") for each in runs)
    return is_running or (step is not None and (step.analysis is not None or step.experiment is not None))


def _step(workload: Workload, status: WorkloadStatus) -> CanaryStep | None:
    canary, index = workload.spec.strategy.canary, status.current_step_index
    return canary.steps[index] if canary and index is not None and index < len(canary.steps) else None

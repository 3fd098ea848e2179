"""What the HPA controller, KEDA or a workload's own controller has lately said against its count."""

from collections.abc import Iterator
from datetime import timedelta

from playbooks.model import Hpa, Workload
from playbooks.model.cluster import Event
from playbooks.views.evidence.reassurance import Objection, Reassurance, is_recent, is_since
from playbooks.views.workload.view import WorkloadView

REPEATED_WITHIN = timedelta(minutes=6)  # a repeated event is recorded only every five minutes
HPA_CONTROLLER = "The HPA controller"
_KNOWN_LIMITS = ("TooFewReplicas", "TooManyReplicas", "ScaleUpLimit", "ScaleDownLimit", "")
_OF_FAILING_METRICS = ("hpa.metric-failing", "hpa.missing-request", "hpa.metrics-api", "keda.fallback")
# Each pass restates these in a condition, which therefore tells whether they still hold.
_RESTATED = ("FailedGet", "FailedCompute", "FailedRescale", "FailedUpdate", "InvalidSelector", "AmbiguousSelector")


def objections(answer: Reassurance[WorkloadView]) -> Iterator[Objection]:
    view = answer.view
    if view.hpa and not view.is_idle_under_keda:
        yield from _of_hpa(answer, view.hpa)
    if view.workload:
        yield from _of_workload(view, view.workload)
    ready = view.scaled_object.status.condition("Ready") if view.scaled_object else None
    if ready and ready.is_false and not answer.has("keda.misconfigured", "keda.paused", *_OF_FAILING_METRICS):
        yield Objection("KEDA", ready.message or ready.reason, None)


def _of_hpa(answer: Reassurance[WorkloadView], hpa: Hpa) -> Iterator[Objection]:
    world, status = answer.view.world, hpa.status
    able, active, limited = (status.condition(name) for name in ("AbleToScale", "ScalingActive", "ScalingLimited"))
    is_metric_known = answer.has(*_OF_FAILING_METRICS)
    is_explained = active.reason == "ScalingDisabled" or (is_metric_known and active.reason.startswith("FailedGet"))
    refusing = [
        able.is_false,
        active.is_false and not is_explained,
        limited.is_true and limited.reason not in _KNOWN_LIMITS,
    ]
    for condition in (each for each, refuses in zip((able, active, limited), refusing, strict=True) if refuses):
        yield Objection(HPA_CONTROLLER, f"{condition.reason}: {condition.message}", None)
    for event in reversed(world.events(world.ref(hpa))):
        is_restated = event.reason.startswith(_RESTATED) and (bool(status.conditions) or is_metric_known)
        if (
            _is_current_warning(answer.view, event)
            and not is_restated
            and is_since(event.last_seen, status.last_scale_time)
        ):
            yield Objection.of_event(HPA_CONTROLLER, event)


def _of_workload(view: WorkloadView, workload: Workload) -> Iterator[Objection]:
    """A quota or an admission webhook can keep its pods from being made at all."""
    who = f"The {workload.kind} controller"
    failure = workload.status.condition("ReplicaFailure") if workload.status else None
    if failure and failure.is_true:
        yield Objection(who, failure.message or failure.reason, None)
    elif workload.running is not None and workload.running < (view.replicas or 0):
        events = reversed(view.world.events(view.workload_ref))
        yield from (Objection.of_event(who, each) for each in events if _is_current_warning(view, each))


def _is_current_warning(view: WorkloadView, event: Event) -> bool:
    return event.is_warning and is_recent(view.world, event.last_seen, REPEATED_WITHIN)

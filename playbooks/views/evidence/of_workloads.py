"""What the HPA controller, KEDA or a workload's own controller has lately said against its count."""

from collections.abc import Iterator
from datetime import timedelta

from playbooks.model import Hpa, ScaledObject, Workload, kinds
from playbooks.model.cluster import Event
from playbooks.views.autoscaler.logs import REPEATS
from playbooks.views.evidence.reassurance import Objection, Reassurance, is_recent, is_since
from playbooks.views.workload.view import WorkloadView

REPEATED_WITHIN = timedelta(minutes=6)  # a repeated event is recorded only every five minutes
RETRIED_WITHIN = timedelta(minutes=20)  # the longest backoff of a controller that can't make a pod
_CONTROLLERS = ("deployment-", "statefulset-", "replicaset-", "replication-", "rollouts-", "keda", "scale-handler")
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
    if view.scaled_object:
        yield from _of_keda(answer, view.scaled_object)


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
            _is_warning(answer.view, event, REPEATED_WITHIN)
            and not is_restated
            and is_since(event.last_seen, status.last_scale_time)
        ):
            yield Objection.of_event(HPA_CONTROLLER, event)


def _of_workload(view: WorkloadView, workload: Workload) -> Iterator[Objection]:
    """A quota or an admission webhook can keep its pods from being made at all, and a bad spec stops everything."""
    who, is_short = (
        f"The {workload.kind} controller",
        workload.running is not None and workload.running < (view.replicas or 0),
    )
    # A Rollout doesn't copy its ReplicaSets' failures.
    owned = (
        view.world.workloads_by_name(kinds.REPLICA_SET, workload.namespace, view.selector)
        if is_short and view.selector
        else {}
    )
    for status in filter(None, (each.status for each in (workload, *owned.values()))):
        failures = (status.condition(name) for name in ("ReplicaFailure", "InvalidSpec"))
        yield from (Objection(who, each.message or each.reason, None) for each in failures if each.is_true)
    if is_short:
        events = reversed(view.world.events(view.workload_ref))
        yield from (Objection.of_event(who, each) for each in events if _is_warning(view, each, RETRIED_WITHIN))


def _of_keda(answer: Reassurance[WorkloadView], owner: ScaledObject) -> Iterator[Objection]:
    view, ready = answer.view, owner.status.condition("Ready")
    if answer.has("keda.misconfigured", "keda.paused", *_OF_FAILING_METRICS):
        return
    if ready.is_false:
        yield Objection("KEDA", ready.message or ready.reason, None)
    # A scaler that failed once or twice has usually worked since.
    events = (each for each in reversed(view.world.events(view.world.ref(owner))) if each.count >= REPEATS)
    yield from (Objection.of_event("KEDA", each) for each in events if _is_warning(view, each, REPEATED_WITHIN))


def _is_warning(view: WorkloadView, event: Event, within: timedelta) -> bool:
    """Policy engines and others write warnings on the same objects."""
    is_own = event.author in ("", "horizontal-pod-autoscaler") or event.author.startswith(_CONTROLLERS)
    return event.is_warning and is_own and is_recent(view.world, event.last_seen, within)

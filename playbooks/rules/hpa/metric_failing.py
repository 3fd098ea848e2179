from collections.abc import Iterator

from playbooks import wording
from playbooks.controllers.hpa.decision import Gauge
from playbooks.controllers.hpa.readings import Failure, Fault
from playbooks.fixes.kinds.hpa_remove_metric import RemoveMetric
from playbooks.fixes.kinds.hpa_set_target import SetTarget
from playbooks.model.fix import Edit
from playbooks.rules import Found, Rank, Role, Wants, rule, scopes
from playbooks.rules.hpa.unmeasured_pods import first_samples_due
from playbooks.views.workload.reported import is_about
from playbooks.views.workload.view import WorkloadView


@rule("hpa.metric-failing", applies_to=scopes.HPA_SCALE_DOWN, rank=Rank.METRIC_FAULT + 8)
def metric_failing(view: WorkloadView) -> Iterator[Found]:
    """A metric or KEDA trigger has no value, which stops every scale-down. At the minimum that is only a note,
    unless no metric works. It is a wait while every pod is under two minutes old.
    """
    next_pass = view.next_pass
    if next_pass is None or not next_pass.failing:
        yield from _trigger_error(view)
        return
    subject = view.scaler_ref
    for gauge in next_pass.failing:
        assert isinstance(gauge.reading, Failure)
        facts = {
            "metric": gauge.metric.label,
            "error": _controller_error(view, gauge) or gauge.reading.message,
            "others_ask_for": next_pass.asked,
            "may_pass": gauge.reading.fault is Fault.NO_VALUE,
            "is_trigger": False,
            "is_query": not gauge.metric.is_resource,
        }
        if gauge.reading.fault is Fault.MISTYPED_TARGET:
            facts["is_mistyped"] = True
        edits = _repoint(view, gauge) if gauge.reading.fault is Fault.NO_SUCH_CONTAINER else []
        is_unsampled = gauge.metric.is_per_pod and gauge.reading.fault is Fault.NO_VALUE
        live = [pod for pod in view.pods or () if pod.is_live]
        if is_unsampled and (due := first_samples_due(live, view.world.now)):
            yield Found(max(Role.WAITS, fault_role(view)), facts, ends_at=due)
        else:
            look = wording.kubectl("describe", subject)
            # At its minimum it has nothing to give up, and what it can't do is grow.
            wants = Wants.FEWER if next_pass.current > next_pass.minimum else Wants.NEITHER
            yield Found(fault_role(view), facts, edits=edits, commands=[look], wants=wants)


def fault_role(view: WorkloadView) -> Role:
    """At its floor an HPA has nothing to give up, but one with no working metric can't grow either."""
    next_pass, owner = view.next_pass, view.scaled_object
    if next_pass is None or len(next_pass.failing) == len(next_pass.gauges):
        return Role.HOLDS
    floor = next_pass.minimum if owner is None or owner.idle_count is None else owner.idle_count
    return Role.HOLDS if next_pass.current > floor else Role.NOTE


def _controller_error(view: WorkloadView, gauge: Gauge) -> str:
    """Only the first failure reaches the HPA's condition; the others are in its events."""
    events = view.world.events(view.scaler_ref)
    reason = f"FailedGet{gauge.metric.type}Metric"
    about = (event.message for event in reversed(events) if event.reason == reason)
    return next((message for message in about if is_about(gauge.metric, message)), "")


def _repoint(view: WorkloadView, gauge: Gauge) -> list[Edit]:
    metric, application = gauge.metric, view.application
    if application is None:
        return [RemoveMetric(metric.key)]
    return [SetTarget(metric.key, metric.target_type, metric.target, application)]


def _trigger_error(view: WorkloadView) -> Iterator[Found]:
    """KEDA won't go idle while a trigger fails, even if the HPA shows nothing of it."""
    owner = view.scaled_object
    if owner is None or not owner.has_trigger_error or owner.is_falling_back or owner.is_frozen:
        return
    failing = [name for name, health in owner.status.health.items() if health.status == "Failing"]
    facts = {
        "metric": wording.names(failing) or f"a trigger of ScaledObject {owner.name}",
        "error": owner.status.condition("Ready").message,
        "others_ask_for": None,
        "may_pass": True,
        "is_trigger": True,
        "is_query": True,
    }
    subject = view.world.ref(owner)
    role = Role.NOTE if owner.idle_count is None else Role.HOLDS
    yield Found(
        role,
        facts,
        subject=subject,
        commands=[wording.kubectl("describe", subject)],
        wants=None if view.replicas else Wants.NEITHER,
    )

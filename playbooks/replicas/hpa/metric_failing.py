from collections.abc import Iterator

from playbooks import wording
from playbooks.model.edits import Edit, RemoveMetric, SetTarget
from playbooks.model.report import Finding, Role
from playbooks.replay.decision import Gauge
from playbooks.replay.readings import Failure, Fault
from playbooks.replicas.findings import default_subject, finding
from playbooks.replicas.hpa.unmeasured_pods import first_samples_due
from playbooks.situation.reported import is_about
from playbooks.situation.situation import Situation

CODE = "hpa.metric-failing"


def metric_failing(situation: Situation) -> Iterator[Finding]:
    """One metric without a value vetoes every scale-down."""
    next_pass = situation.next_pass
    if next_pass is None or not next_pass.failing:
        yield from _trigger_error(situation)
        return
    subject = default_subject(situation, CODE)
    for gauge in next_pass.failing:
        assert isinstance(gauge.reading, Failure)
        facts = {
            "metric": gauge.metric.label,
            "error": _controller_error(situation, gauge) or gauge.reading.message,
            "others_ask_for": next_pass.asked,
            "may_pass": gauge.reading.fault is Fault.NO_VALUE,
            "is_trigger": False,
            "is_query": not gauge.metric.is_resource,
        }
        if gauge.reading.fault is Fault.MISTYPED_TARGET:
            facts["is_mistyped"] = True
        edits = _repoint(situation, gauge) if gauge.reading.fault is Fault.NO_SUCH_CONTAINER else []
        is_unsampled = gauge.metric.is_per_pod and gauge.reading.fault is Fault.NO_VALUE
        live = [pod for pod in situation.pods or () if pod.is_live]
        if is_unsampled and (due := first_samples_due(live, situation.world.now)):
            yield finding(situation, CODE, max(Role.WAITS, fault_role(situation)), facts, ends_at=due)
        else:
            look = wording.kubectl("describe", subject)
            yield finding(situation, CODE, fault_role(situation), facts, edits=edits, commands=[look])


def fault_role(situation: Situation) -> Role:
    """At its floor an HPA has nothing to give up, but one with no working metric can't grow either."""
    next_pass, owner = situation.next_pass, situation.scaled_object
    if next_pass is None or len(next_pass.failing) == len(next_pass.gauges):
        return Role.HOLDS
    floor = next_pass.minimum if owner is None or owner.idle_count is None else owner.idle_count
    return Role.HOLDS if next_pass.current > floor else Role.NOTE


def _controller_error(situation: Situation, gauge: Gauge) -> str:
    """Only the first failure reaches the HPA's condition; the others are in its events."""
    events = situation.world.events(default_subject(situation, CODE))
    reason = f"FailedGet{gauge.metric.type}Metric"
    about = (event.message for event in reversed(events) if event.reason == reason)
    return next((message for message in about if is_about(gauge.metric, message)), "")


def _repoint(situation: Situation, gauge: Gauge) -> list[Edit]:
    metric, application = gauge.metric, situation.application
    if application is None:
        return [RemoveMetric(metric.key)]
    return [SetTarget(metric.key, metric.target_type, metric.target, application)]


def _trigger_error(situation: Situation) -> Iterator[Finding]:
    """KEDA won't go idle while a trigger fails, even if the HPA shows nothing of it."""
    owner = situation.scaled_object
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
    subject = situation.world.ref(owner)
    role = Role.NOTE if owner.idle_count is None else Role.HOLDS
    yield finding(situation, CODE, role, facts, subject=subject, commands=[wording.kubectl("describe", subject)])

"""What someone should know before acting on a forecast."""

from collections.abc import Iterator

from playbooks import wording
from playbooks.controllers.hpa.decision import Pass
from playbooks.controllers.hpa.readings import Failure, Fault, PodLoad
from playbooks.rules.hpa.disagrees import disagreement
from playbooks.rules.workload.replicas_overwritten import replicas_overwritten
from playbooks.views.workload.pace import pace_of
from playbooks.views.workload.view import WorkloadView
from playbooks.what_if.changed import is_resized
from playbooks.what_if.changes import amount
from playbooks.what_if.course import Course
from playbooks.what_if.names import Knob
from playbooks.what_if.requests import holders, resized, specimens
from playbooks.what_if.scenario import Scenario

MOST_STEPS_SHOWN = 8


def doubts(view: WorkloadView) -> Iterator[str]:
    """Signs that the count doesn't follow the arithmetic even now."""
    if any(replicas_overwritten(view)):
        yield "Something else keeps overwriting the count, and would undo this too. Ask why for more."
    pace = pace_of(view)
    if pace and disagreement(pace):
        yield "The controller isn't following this arithmetic now, and may not then either. Ask why for more."


def of_unmeasured(after: Pass) -> Iterator[str]:
    for gauge in after.gauges:
        proposal = gauge.propose(after.standing)
        pods = len(gauge.reading.unmeasured_requests) if isinstance(gauge.reading, PodLoad) else 0
        if pods and proposal and proposal.ratio < 1:
            unmeasured = f"{wording.plural(pods, 'pod')} without metrics"
            yield f"For {gauge.metric.label}, the controller counts {unmeasured} as busy."


def of_the_way(after: Pass, course: Course) -> Iterator[str]:
    if course.is_kedas or not course.steps:
        return
    counts = [str(after.current), *(str(step.replicas) for step in course.steps)]
    if course.replicas is None:
        yield f"It would first go to {counts[1]}, to be within its bounds."
        return
    if len(counts) > 2:
        shown = counts if len(counts) <= MOST_STEPS_SHOWN else [*counts[: MOST_STEPS_SHOWN - 2], "…", counts[-1]]
        yield f"It goes in steps, {' → '.join(shown)}; the arithmetic shown is the first."
    is_up = course.replicas > after.current
    pushing = [each.metric for each in after.proposals if not is_up or each.ratio > 1]
    if any(metric.is_memory for metric in pushing) and not (after.is_out_of_bounds and len(counts) == 2):
        otherwise = "spreads over more pods" if is_up else "moves to the pods that remain"
        yield f"Each pod is taken to use the memory that one uses now. If it {otherwise}, the count moves less."
    if len(counts) > 2 and (fixed := [metric.label for metric in pushing if metric.target_type == "Value"]):
        yield f"{wording.names(fixed)} is taken to keep its value however many pods there are."
    if is_up:
        yield "The time that new pods need to be scheduled and get ready comes on top."


def of_failures(view: WorkloadView, before: Pass, after: Pass, scenario: Scenario) -> Iterator[str]:
    pods = [resized(pod, scenario.requests) for pod in specimens(view)]
    for gauge in after.gauges:
        metric = gauge.metric
        if not isinstance(gauge.reading, Failure):
            if gauge.reading and any(each.metric.label == metric.label for each in before.failing):
                yield f"{metric.label} is failing now, and would work again."
            continue
        lacking = dict.fromkeys(
            each.name
            for pod in pods
            for each in pod.spec.lasting_containers
            if each.request(metric.name) is None and metric.container in ("", each.name)
        )
        if gauge.reading.fault is Fault.MISSING_REQUEST and lacking:
            settings = " ".join(f"{name}.requests.{metric.name}=…" for name in lacking)
            yield f"{metric.label} fails while a container has no request for it. Try adding {settings}"
        else:
            yield f"{metric.label} is failing: {wording.quoted(gauge.reading.message)}."


def of_requests(view: WorkloadView, after: Pass, scenario: Scenario) -> Iterator[str]:
    if not scenario.requests:
        return
    yield "A request changes with a rollout; this is the count once all pods have it, at the same usage."
    pods = specimens(view)
    if not pods:
        yield "Neither the pods nor their template was read, so the present requests are unknown."
    elif not view.own_pods:
        yield "The pods weren't read: requests come from the template, which lacks any injected container."
    for key, milli in scenario.requests.items():
        alone = Scenario(requests={key: milli})
        if after.gauges and not any(is_resized(gauge.metric, alone) for gauge in after.gauges):
            yield f"No target here is a percentage of that {key.resource} request, so the HPA ignores it."
        limits = [limit.milli for each in holders(pods, key) if (limit := each.resources.limits.get(key.resource))]
        if limits and milli > min(limits):
            most = amount(key.resource, min(limits))
            yield f"That is above the {key.resource} limit of {most}, which Kubernetes refuses: raise the limit too."


def of_settings(view: WorkloadView, scenario: Scenario) -> Iterator[str]:
    if {Knob.TOLERANCE, Knob.UP_TOLERANCE}.intersection(scenario.knobs):
        yield "An HPA's own tolerance needs the HPAConfigurableTolerance feature gate."
    owner = view.scaled_object
    name = view.hpa.scaled_object_name if view.hpa else None
    if name and (scenario.metrics or scenario.knobs):
        yield f"KEDA reverts edits to this HPA: make the change in ScaledObject {name}."
    if name and owner is None:
        yield "The ScaledObject wasn't read, so a pause, a fallback or a fall to zero isn't counted."
    if owner and owner.is_falling_back and not owner.is_frozen:
        yield "KEDA is serving a fallback figure, so the real load is unknown."

"""The controller's next pass under a scenario."""

from dataclasses import replace

from playbooks.controllers.hpa.decision import Gauge, Pass
from playbooks.controllers.hpa.readings import Failure, Fault, PodLoad, Reading, request_of, structural_failure
from playbooks.model import Metric, Pod
from playbooks.views.workload.gauges import MetricReader
from playbooks.views.workload.reported import reported_figures, reported_reading
from playbooks.views.workload.view import WorkloadView
from playbooks.what_if.names import Knob
from playbooks.what_if.requests import resized, specimens
from playbooks.what_if.scenario import Scenario


def changed_pass(view: WorkloadView, before: Pass, scenario: Scenario) -> Pass:
    knobs = scenario.knobs
    kept = [(gauge, new) for at, gauge in enumerate(before.gauges) if (new := scenario.metrics.get(at, gauge.metric))]
    minimum = int(knobs.get(Knob.MINIMUM, before.minimum))
    return replace(
        before,
        standing=replace(
            before.standing,
            tolerance_down=knobs.get(Knob.TOLERANCE, before.standing.tolerance_down),
            tolerance_up=knobs.get(Knob.UP_TOLERANCE, before.standing.tolerance_up),
        ),
        minimum=max(1, minimum) if view.is_keda_owned else minimum,  # KEDA keeps the step to zero for itself
        maximum=int(knobs.get(Knob.MAXIMUM, before.maximum)),
        gauges=tuple(_regauged(view, scenario, gauge, metric) for gauge, metric in kept),
        scale_down=replace(before.scale_down, window=int(knobs.get(Knob.WINDOW, before.scale_down.window))),
    )


def is_resized(metric: Metric, scenario: Scenario) -> bool:
    """Whether a changed request is part of what this metric is a percentage of."""
    return metric.target_type == "Utilization" and any(
        each.resource == metric.name and (metric.container in ("", each.container) or not each.container)
        for each in scenario.requests
    )


def _regauged(view: WorkloadView, scenario: Scenario, old: Gauge, metric: Metric) -> Gauge:
    owner, reader = view.scaled_object, view.reader
    if owner and owner.is_falling_back and not metric.is_resource and metric != old.metric:
        return Gauge(metric, None)  # KEDA makes the figure up from the target, so it says nothing of the load
    is_outage = isinstance(old.reading, Failure) and old.reading.fault is Fault.NO_VALUE
    is_read_alike = metric.target_type == old.metric.target_type and not is_resized(metric, scenario)
    if is_outage or is_read_alike or reader is None:
        return replace(old, metric=metric)
    if reader.pods is not None:
        own = {pod.name for pod in view.own_pods}
        reader = replace(
            reader, pods=[resized(pod, scenario.requests) if pod.name in own else pod for pod in reader.pods]
        )
    if reading := reader.measure(metric):
        return Gauge(metric, reading)
    return Gauge(metric, _estimate(view, scenario, reader, old.metric, metric), is_estimate=True)


def _estimate(view: WorkloadView, scenario: Scenario, reader: MetricReader, old: Metric, new: Metric) -> Reading:
    """Usage from the HPA's status, against the new requests. Its percentage alone would keep the old ones."""
    load = _reported_usage(view, reader, old)
    if load is None or new.target_type != "Utilization":
        return load
    if reader.pods is not None and load.census:
        by_name = {pod.name: request_of(pod, new) or 0 for pod in reader.pods}
        counted, unready, unmeasured = (
            tuple(by_name[pod.name] for pod in group)
            for group in (load.census.counted, load.census.unready, load.census.unmeasured)
        )
        return (
            PodLoad(load.counted, load.usage, sum(counted), unready, unmeasured, load.census) if any(counted) else None
        )
    template = _trusted_template(view, reader, old)
    if template is None:
        return None
    pod = resized(template, scenario.requests)
    each = request_of(pod, new)
    return structural_failure(new, [pod]) or (replace(load, requested=each * load.counted) if each else None)


def _reported_usage(view: WorkloadView, reader: MetricReader, metric: Metric) -> PodLoad | None:
    def reported(as_metric: Metric) -> PodLoad | None:
        reading = reported_reading(reader.hpa, as_metric, view.pods, reader.current, reader.ready)
        return reading if isinstance(reading, PodLoad) and reading.counted else None

    if load := reported(replace(metric, target_type="AverageValue")):
        return load
    load = reported(metric)
    if load is None or view.pods is not None:
        return load
    # Without pods the percentage is of a nominal request, and only the template can turn it into an amount.
    template = _trusted_template(view, reader, metric)
    each = request_of(template, metric) if template else None
    return replace(load, usage=-(-load.usage * each * load.counted // load.requested)) if each else None


def _trusted_template(view: WorkloadView, reader: MetricReader, metric: Metric) -> Pod | None:
    """None where the status shows that pods request something else, as with an injected sidecar."""
    template, figures = next(iter(specimens(view)), None), reported_figures(reader.hpa, metric)
    if template is None or figures is None or figures.average_value is None or figures.average_utilization is None:
        return template
    each, average = request_of(template, metric), figures.average_value.milli
    is_consistent = each and average * 100 // each <= figures.average_utilization <= (average + 1) * 100 // each
    return template if is_consistent else None

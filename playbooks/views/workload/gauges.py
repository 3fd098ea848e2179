"""Read each of an HPA's metrics as its controller would."""

from collections.abc import Sequence
from dataclasses import dataclass

from playbooks.controllers.hpa.decision import Gauge
from playbooks.controllers.hpa.readings import Failure, Fault, Reading, Sample, Total, read_pods, structural_failure
from playbooks.model import Hpa, Metric, Pod, Unread, World
from playbooks.model.quantity import INT64_MAX
from playbooks.model.selector import Selector
from playbooks.model.unread import Gap
from playbooks.views.workload.reported import reported_failure, reported_reading


@dataclass(frozen=True)
class MetricReader:
    world: World
    hpa: Hpa
    selector: Selector
    pods: Sequence[Pod] | None
    current: int
    ready: int

    def gauge(self, metric: Metric) -> Gauge:
        reading = self.measure(metric)
        reported = reported_failure(self.hpa, metric)
        if isinstance(reading, Failure):
            return Gauge(metric, Failure(reported.message, reading.fault) if reported else reading)
        # Saved values may be older than the saved failure; live ones are newer.
        if reported and (reading is None or self.world.is_partial):
            return Gauge(metric, reported, is_estimate=True)
        if reading is None:
            return self.reported_gauge(metric)
        return Gauge(metric, reading, is_estimate=self.pods is None and metric.target_type == "Value")

    def measure(self, metric: Metric) -> Reading:
        if not metric.is_per_pod:
            return self._total(metric)
        return structural_failure(metric, self.pods or ()) or self._per_pod(metric)

    def reported_gauge(self, metric: Metric) -> Gauge:
        return Gauge(metric, reported_reading(self.hpa, metric, self.pods, self.current, self.ready), is_estimate=True)

    def _per_pod(self, metric: Metric) -> Reading:
        samples = self._samples(metric)
        if isinstance(samples, Unread):
            return _failure_if_answered(samples)
        if self.pods is None:
            return None
        if self.world.is_partial and self.pods and not any(pod.name in samples for pod in self.pods):
            self.world.lacks(Unread(f"metric {metric.label}", "not in these files", Gap.NOT_SAVED, "its present value"))
            return None
        return read_pods(metric, self.pods, samples, self.world.now)

    def _samples(self, metric: Metric) -> dict[str, Sample] | Unread:
        if metric.type == "Pods":
            values = self.world.metric_values(self.hpa.namespace, metric, self.selector)
            if isinstance(values, Unread):
                return values
            return {value.described_object.name: Sample(value.value.milli) for value in values}
        usages = self.world.pod_metrics(self.hpa.namespace, self.selector)
        if isinstance(usages, Unread):
            return usages
        if self.world.is_partial and self.pods is not None:
            # Files give the samples of the whole namespace, since saved ones may lack labels.
            listed = usages
            by_name = self.world.derived(("samples", self.hpa.namespace), lambda: {each.name: each for each in listed})
            usages = [by_name[pod.name] for pod in self.pods if pod.name in by_name]
        return {
            usage.name: Sample(value, usage.timestamp and usage.timestamp - usage.window_length)
            for usage in usages
            if (value := usage.usage(metric.name, metric.container)) is not None
        }

    def _total(self, metric: Metric) -> Reading:
        values = self.world.metric_values(self.hpa.namespace, metric, self.selector)
        if isinstance(values, Unread):
            return _failure_if_answered(values)
        if not values:
            return Failure("the metrics API returns no series for it")
        return Total(min(sum(value.value.milli for value in values), INT64_MAX), self.ready)


def _failure_if_answered(unread: Unread) -> Failure | None:
    """An error from the API is one that the controller gets too. A denial or a timeout may be ours alone."""
    return Failure(unread.reason, Fault.NO_VALUE) if unread.gap is Gap.FAILED else None

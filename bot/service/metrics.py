"""What /metrics serves. Dashboards depend on these names and labels."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

REQUESTS = Counter("scalewhy_requests", "Commands and clicks, by how they ended.", ["cluster", "kind", "outcome"])
SECONDS = Histogram(
    "scalewhy_request_seconds",
    "From queueing a request to its reply.",
    ["cluster", "kind"],
    buckets=(0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60),
)
FAILED_READS = Counter("scalewhy_failed_reads", "Reads that an answer had to do without.", ["cluster", "reason"])
PLANS = Counter("scalewhy_plans", "Changes of a plan's state that were announced.", ["cluster", "state"])
DIGESTS = Counter("scalewhy_digests", "Scheduled digests.", ["cluster", "outcome"])
ROUTINE_FAILURES = Counter(
    "scalewhy_routine_failures", "Rounds of digests, watches or samples that failed.", ["cluster"]
)


@dataclass(frozen=True, eq=False)
class Measured(Collector):
    """A gauge that is worked out when it is scraped."""

    name: str
    text: str
    measure: Callable[[], Mapping[tuple[str, ...], float]]
    labels: Sequence[str] = ()

    def collect(self) -> Iterator[GaugeMetricFamily]:
        family = GaugeMetricFamily(self.name, self.text, labels=self.labels)
        for values, figure in self.measure().items():
            family.add_metric(values, figure)
        yield family


def registry(*gauges: Measured) -> CollectorRegistry:
    """With the counts of the front and its worker together."""
    found = CollectorRegistry()
    MultiProcessCollector(found)  # type: ignore[no-untyped-call]
    ProcessCollector(registry=found)
    for each in gauges:
        found.register(each)
    return found

"""Whether the pods are working, by their cpu: a second opinion on a metric that may not follow the work."""

from playbooks.model.metrics import Metric
from playbooks.replay.decision import Gauge
from playbooks.replay.proposals import Proposal
from playbooks.situation.situation import Situation

IDLE_RATIO = 0.5
# Idle is a quarter of the request or less; without a request, 50m.
_PROBES = (Metric("Resource", "cpu", "Utilization", 50), Metric("Resource", "cpu", "AverageValue", 100))


def cpu_activity(situation: Situation) -> Proposal | None:
    """The pods' cpu against a probe's target; None where it wasn't read."""
    meter, next_pass = situation.meter, situation.next_pass
    if meter is None or next_pass is None:
        return None
    return next(
        filter(None, (Gauge(probe, meter.measure(probe)).propose(next_pass.standing) for probe in _PROBES)), None
    )


def are_pods_busy(situation: Situation) -> bool | None:
    cpu = cpu_activity(situation)
    return None if cpu is None else cpu.ratio > IDLE_RATIO

"""One look at a target, as a line of its history."""

from msgspec.structs import replace

from playbooks.controllers.hpa.proposals import highest_releasing_value
from playbooks.digest.extent import Extent
from playbooks.model import Metric
from playbooks.model.history import Promise, Sample, held_since, standing_promise
from playbooks.model.quantity import MEBIBYTE
from playbooks.model.report import Report, Role
from playbooks.rules.autoscaler.overdue import PROMISING, overdue
from playbooks.views.workload.metric import readings


def sample_of(extent: Extent, report: Report, previous: Sample | None) -> Sample:
    sample = Sample(at=extent.world.now, verdict=report.verdict, size=extent.size, wanted=report.forecast_replicas)
    sample = replace(sample, code=report.findings[0].code if report.findings else "")
    measured = readings(extent.workload_view) if extent.workload_view else ()
    if deciding := max(measured, key=lambda each: (each.proposal.replicas, each.proposal.ratio), default=None):
        unit, per_unit = _unit_of(deciding.metric)
        releases = highest_releasing_value(deciding.metric, deciding.reading, deciding.next_pass.standing)
        figures = {"value": deciding.proposal.value / per_unit, "threshold": releases and releases / per_unit}
        sample = replace(sample, metric=deciding.metric.label, unit=unit, **figures)
    sample = replace(sample, promise=_promise(report, sample, previous))
    hpa = extent.workload_view.hpa if extent.workload_view else None
    return replace(sample, held_since=held_since(sample, previous, hpa.status.last_scale_time if hpa else None))


def _promise(report: Report, sample: Sample, previous: Sample | None) -> Promise | None:
    """One that has lapsed is a note of the answer that says so."""
    waits = [each for each in report.findings if each.role is Role.WAITS]
    codes = [each.code for each in (report.notes if sample.code == overdue.code else waits)]
    made = Promise(sample.code, report.ends_at, sample.at) if report.ends_at and sample.code in PROMISING else None
    return standing_promise(previous, sample.size, codes, sample.at) or made


def _unit_of(metric: Metric) -> tuple[str, int]:
    if metric.target_type == "Utilization":
        return "%", 1
    if metric.is_memory:
        return "Mi", MEBIBYTE
    return ("m", 1) if metric.is_cpu else ("", 1000)

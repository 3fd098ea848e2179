"""hpa.set-target and hpa.remove-metric"""

from dataclasses import replace
from typing import Any

from playbooks import wording
from playbooks.controllers.hpa.decision import Gauge
from playbooks.controllers.hpa.readings import Failure, Fault
from playbooks.fixes import triggers
from playbooks.fixes.autoscaler import autoscaler_draft, gauge_of, pass_of, setting
from playbooks.fixes.draft import Draft, Refused
from playbooks.fixes.prediction import predict
from playbooks.model.edits import RemoveMetric, SetTarget
from playbooks.model.hpa import Hpa
from playbooks.model.metrics import Metric
from playbooks.model.quantity import from_milli
from playbooks.model.steps import Change
from playbooks.views.workload.view import WorkloadView


def set_target(view: WorkloadView, edit: SetTarget) -> Draft:
    before = pass_of(view)
    gauge = gauge_of(before, edit.metric)
    _refuse_during_outage(gauge)
    changed = retargeted(view, gauge, edit)
    proposal = changed.propose(before.standing)
    if proposal is None:
        raise Refused(f"{changed.metric.label} has no value to predict from")
    if not gauge.is_failing and proposal.replicas >= before.current:
        raise Refused(f"{changed.metric.label} would still ask for {wording.replicas(proposal.replicas)}")
    summary, risk = _describe(gauge.metric, changed.metric)
    return autoscaler_draft(
        view,
        "hpa.set-target",
        summary,
        predict(before.swapping(gauge, changed)),
        risk,
        lambda hpa: [_replacing(hpa, gauge.metric, changed.metric)],
        lambda scaled_object: triggers.retarget(scaled_object, gauge.metric, changed.metric),
    )


def remove_metric(view: WorkloadView, edit: RemoveMetric) -> Draft:
    before = pass_of(view)
    gauge = gauge_of(before, edit.metric)
    _refuse_during_outage(gauge)
    after = before.swapping(gauge, None)
    if not after.gauges:
        raise Refused("it is the HPA's last metric")
    if len(after.proposals) < len(after.gauges):
        raise Refused("another metric has no value, so the HPA would be left to act on too little")
    if after.asked is None or after.asked >= before.current:
        raise Refused("the other metrics ask for the present count anyway")
    label = gauge.metric.label
    return autoscaler_draft(
        view,
        "hpa.remove-metric",
        f"Scale on {wording.names([each.metric.label for each in after.gauges])} only",
        predict(after),
        f"Rising {label} no longer adds pods.",
        lambda hpa: [_removing(hpa, gauge.metric)],
        lambda scaled_object: triggers.remove(scaled_object, gauge.metric),
    )


def retargeted(view: WorkloadView, gauge: Gauge, edit: SetTarget) -> Gauge:
    metric = replace(gauge.metric, target_type=edit.target_type, target=edit.target, container=edit.container)
    if edit.container == gauge.metric.container:
        return replace(gauge, metric=metric)
    metric = replace(metric, type="ContainerResource")
    return Gauge(metric, view.reader.measure(metric) if view.reader else None)


def _refuse_during_outage(gauge: Gauge) -> None:
    if gauge.reading is None or (isinstance(gauge.reading, Failure) and gauge.reading.fault is Fault.NO_VALUE):
        raise Refused(f"{gauge.metric.label} has no value and may only be down for now, so the real load is unknown")


def _describe(old: Metric, new: Metric) -> tuple[str, str]:
    if new.container != old.container:
        return f"Scale on {new.label} alone", f"The other containers' {new.name} no longer adds pods."
    target = wording.figure(new, new.target)
    if new.target_type != old.target_type:
        return f"Make the target {target} a pod", "Right for work that pods share, such as a queue; wrong for latency."
    return f"Raise the {new.label} target to {target}", "Less headroom before the HPA adds pods."


def _replacing(hpa: Hpa, old: Metric, new: Metric) -> Change:
    index = hpa.metrics.index(old)
    source = hpa.written_spec["metrics"][index][_source_key(old)] | {"target": _target(new)}
    source |= {"container": new.container} if new.container else {}
    return setting(hpa, ("metrics", index), {"type": new.type, _source_key(new): source})


def _removing(hpa: Hpa, metric: Metric) -> Change:
    """The whole list is the precondition: had another metric gone meanwhile, this would be the last."""
    entries = zip(hpa.metrics, hpa.written_spec["metrics"], strict=True)
    return setting(hpa, ("metrics",), [entry for each, entry in entries if each != metric])


def _source_key(metric: Metric) -> str:
    return metric.type[0].lower() + metric.type[1:]


def _target(metric: Metric) -> dict[str, Any]:
    if metric.target_type == "Utilization":
        return {"type": "Utilization", "averageUtilization": metric.target}
    key = "value" if metric.target_type == "Value" else "averageValue"
    return {"type": metric.target_type, key: from_milli(metric.target)}

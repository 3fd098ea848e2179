"""Changes the target of one of an HPA's metrics."""

from dataclasses import replace
from typing import Any

from playbooks import wording
from playbooks.controllers.hpa.decision import Gauge
from playbooks.fixes import (
    Draft,
    FixKind,
    Refused,
    StoredEdit,
    Undoable,
    builds,
    may,
    removal,
    triggers,
)
from playbooks.fixes.hpa_settings import gauge_of, pass_of, refuse_during_outage, setting
from playbooks.fixes.kinds.keda_patch import hpa_or_keda_draft
from playbooks.fixes.prediction import predict
from playbooks.model import Hpa, Metric, kinds
from playbooks.model.metrics import TargetType
from playbooks.model.quantity import from_milli
from playbooks.model.steps import Change
from playbooks.views.workload.view import WorkloadView

KIND = FixKind(
    name="hpa.set-target",
    does="It raises a target by half at most, and a percentage to 100 at most. It can also add a missing unit, "
    "switch `Value` to `AverageValue`, or scale on the application's container alone.",
    never="It never touches a metric that may only be down for now.",
    undoable=Undoable.YES,
    removes=removal.pods,
    needs=may("patch", kinds.HPA),
)


class SetTarget(StoredEdit, frozen=True, tag="set-target"):
    metric: str  # Metric.key
    target_type: TargetType
    target: int
    container: str = ""


@builds(SetTarget, on=WorkloadView)
def set_target(view: WorkloadView, edit: SetTarget) -> Draft:
    before = pass_of(view)
    gauge = gauge_of(before, edit.metric)
    refuse_during_outage(gauge)
    changed = retargeted(view, gauge, edit)
    proposal = changed.propose(before.standing)
    if proposal is None:
        raise Refused(f"{changed.metric.label} has no value to predict from")
    if not gauge.is_failing and proposal.replicas >= before.current:
        raise Refused(f"{changed.metric.label} would still ask for {wording.replicas(proposal.replicas)}")
    summary, risk = _describe(gauge.metric, changed.metric)
    return hpa_or_keda_draft(
        view,
        KIND,
        summary,
        predict(before.swapping(gauge, changed)),
        risk,
        lambda hpa: [_replacing(hpa, gauge.metric, changed.metric)],
        lambda scaled_object: triggers.retarget(scaled_object, gauge.metric, changed.metric),
        before.swapping(gauge, changed),
    )


def retargeted(view: WorkloadView, gauge: Gauge, edit: SetTarget) -> Gauge:
    metric = replace(gauge.metric, target_type=edit.target_type, target=edit.target, container=edit.container)
    if edit.container == gauge.metric.container:
        return replace(gauge, metric=metric)
    metric = replace(metric, type="ContainerResource")
    return Gauge(metric, view.reader.measure(metric) if view.reader else None)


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


def _source_key(metric: Metric) -> str:
    return metric.type[0].lower() + metric.type[1:]


def _target(metric: Metric) -> dict[str, Any]:
    if metric.target_type == "Utilization":
        return {"type": "Utilization", "averageUtilization": metric.target}
    key = "value" if metric.target_type == "Value" else "averageValue"
    return {"type": metric.target_type, key: from_milli(metric.target)}

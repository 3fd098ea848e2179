"""Removes one of an HPA's metrics."""

from playbooks import wording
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
from playbooks.model.steps import Change
from playbooks.views.workload.view import WorkloadView

KIND = FixKind(
    name="hpa.remove-metric",
    does="It removes a memory metric that follows no load, or a metric of a container that no longer exists.",
    never="It never removes the last metric, or one that may only be down for now. It doesn't act while another "
    "metric has no value.",
    undoable=Undoable.YES,
    removes=removal.pods,
    needs=may("patch", kinds.HPA),
)


class RemoveMetric(StoredEdit, frozen=True, tag="remove-metric"):
    metric: str


@builds(RemoveMetric, on=WorkloadView)
def remove_metric(view: WorkloadView, edit: RemoveMetric) -> Draft:
    before = pass_of(view)
    gauge = gauge_of(before, edit.metric)
    refuse_during_outage(gauge)
    after = before.swapping(gauge, None)
    if not after.gauges:
        raise Refused("it is the HPA's last metric")
    if len(after.proposals) < len(after.gauges):
        raise Refused("another metric has no value, so the HPA would be left to act on too little")
    if after.asked is None or after.asked >= before.current:
        raise Refused("the other metrics ask for the present count anyway")
    label = gauge.metric.label
    return hpa_or_keda_draft(
        view,
        KIND,
        f"Scale on {wording.names([each.metric.label for each in after.gauges])} only",
        predict(after),
        f"Rising {label} no longer adds pods.",
        lambda hpa: [_removing(hpa, gauge.metric)],
        lambda scaled_object: triggers.remove(scaled_object, gauge.metric),
        after,
    )


def _removing(hpa: Hpa, metric: Metric) -> Change:
    """The whole list is the precondition: had another metric gone meanwhile, this would be the last."""
    entries = zip(hpa.metrics, hpa.written_spec["metrics"], strict=True)
    return setting(hpa, ("metrics",), [entry for each, entry in entries if each != metric])

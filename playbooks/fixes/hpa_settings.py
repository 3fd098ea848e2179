"""The object on which an HPA's settings are in force: the HPA, or the ScaledObject that writes it."""

from typing import Any

from playbooks.controllers.hpa.decision import Gauge, Pass
from playbooks.controllers.hpa.readings import Failure, Fault
from playbooks.fixes.declaration import Refused
from playbooks.model import Hpa, ScaledObject
from playbooks.model.meta import Path
from playbooks.model.steps import Change
from playbooks.views.workload.view import WorkloadView


def pass_of(view: WorkloadView) -> Pass:
    if view.next_pass is None:
        raise Refused("there is no working HPA to change")
    return view.next_pass


def gauge_of(next_pass: Pass, key: str) -> Gauge:
    gauge = next_pass.gauge(key)
    if gauge is None:
        raise Refused("the HPA no longer has that metric")
    return gauge


def scaled_object_of(view: WorkloadView) -> ScaledObject:
    if view.scaled_object:
        return view.scaled_object
    if view.hpa and (name := view.hpa.scaled_object_name):
        raise Refused(f"KEDA reverts edits to this HPA: change ScaledObject {name}, which wasn't read", is_advice=True)
    raise Refused("no ScaledObject scales this workload")


def setting(owner: Hpa | ScaledObject, path: Path, value: Any) -> Change:
    return Change.setting({"spec": owner.written_spec}, ("spec", *path), value)


def refuse_during_outage(gauge: Gauge) -> None:
    if gauge.reading is None or (isinstance(gauge.reading, Failure) and gauge.reading.fault is Fault.NO_VALUE):
        raise Refused(f"{gauge.metric.label} has no value and may only be down for now, so the real load is unknown")

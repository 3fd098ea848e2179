"""The object on which an HPA's settings are in force: the HPA, or the ScaledObject that writes it."""

from collections.abc import Callable
from typing import Any

from playbooks.controllers.hpa.decision import Gauge, Pass
from playbooks.fixes.draft import Draft, Refused, patch_of
from playbooks.model.fix import Effect
from playbooks.model.hpa import Hpa
from playbooks.model.keda import ScaledObject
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
        raise Refused(f"KEDA reverts edits to this HPA: change ScaledObject {name}, which wasn't read.", is_advice=True)
    raise Refused("no ScaledObject scales this workload")


def setting(owner: Hpa | ScaledObject, path: Path, value: Any) -> Change:
    return Change.setting({"spec": owner.written_spec}, ("spec", *path), value)


def autoscaler_draft(
    view: WorkloadView,
    kind: str,
    summary: str,
    effect: Effect,
    risk: str,
    on_hpa: Callable[[Hpa], list[Change]],
    on_scaled_object: Callable[[ScaledObject], list[Change]],
) -> Draft:
    if view.hpa is None or view.is_keda_owned:
        return keda_draft(view, summary, effect, risk, on_scaled_object(scaled_object_of(view)))
    patch = patch_of(view.world, view.hpa, *on_hpa(view.hpa))
    return Draft(kind, summary, effect, risk, (patch,), view.hpa)


def keda_draft(view: WorkloadView, summary: str, effect: Effect, risk: str, changes: list[Change]) -> Draft:
    owner = scaled_object_of(view)
    if owner.is_falling_back and not owner.is_frozen:  # a pause leaves the condition stale
        raise Refused("KEDA is serving a fallback figure, so the real load is unknown")
    return Draft("keda.patch", summary, effect, risk, (patch_of(view.world, owner, *changes),), owner)

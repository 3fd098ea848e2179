"""Changes how fast an HPA scales down."""

from dataclasses import replace
from typing import Any

from playbooks import wording
from playbooks.controllers.hpa.decision import ScaleDownBehavior
from playbooks.fixes import (
    Draft,
    Effect,
    FixKind,
    Refused,
    StoredEdit,
    Undoable,
    builds,
    may,
    removal,
)
from playbooks.fixes.hpa_settings import pass_of, setting
from playbooks.fixes.kinds.keda_patch import hpa_or_keda_draft
from playbooks.fixes.prediction import predict
from playbooks.model import kinds
from playbooks.model.hpa import Policy
from playbooks.model.keda import PAUSED_SCALE_IN
from playbooks.views.workload.view import WorkloadView

_KEDA_BEHAVIOR = ("advanced", "horizontalPodAutoscalerConfig", "behavior")


KIND = FixKind(
    name="hpa.set-behavior",
    does="It enables scale-down, shortens the stabilization window to 5 minutes, or lets 50% of the pods go each "
    "minute. For a count that keeps swinging, it lengthens the window past one swing.",
    never="It never enables scale-down while a KEDA annotation would disable it again.",
    undoable=Undoable.YES,
    removes=removal.pods,
    needs=may("patch", kinds.HPA),
)


class SetWindow(StoredEdit, frozen=True, tag="set-window"):
    seconds: int


class SetPace(StoredEdit, frozen=True, tag="set-pace"):
    percent: int
    period_seconds: int


class EnableScaleDown(StoredEdit, frozen=True, tag="enable-scale-down"):
    pass


@builds(SetWindow, on=WorkloadView)
def set_window(view: WorkloadView, edit: SetWindow) -> Draft:
    scale_down = replace(pass_of(view).scale_down, window=edit.seconds)
    if edit.seconds > pass_of(view).scale_down.window:
        span = wording.span(edit.seconds)
        risk = "Replicas stay that long after every peak, and are paid for."
        draft = _draft(
            view, f"Lengthen the window to {span}", risk, scale_down, "stabilizationWindowSeconds", edit.seconds
        )
        return replace(draft, effect=Effect(f"The count falls only after {span} without a peak."))
    summary = f"Shorten the window to {wording.span(edit.seconds)}"
    risk = "A load that comes in waves may make the count flap."
    return _draft(view, summary, risk, scale_down, "stabilizationWindowSeconds", edit.seconds)


@builds(SetPace, on=WorkloadView)
def set_pace(view: WorkloadView, edit: SetPace) -> Draft:
    scale_down = replace(pass_of(view).scale_down, policies=(Policy("Percent", edit.percent, edit.period_seconds),))
    summary = f"Allow {edit.percent}% to go every {wording.span(edit.period_seconds)}"
    risk = "Every later descent is this fast too, and more connections close at once."
    policies = [{"type": "Percent", "value": edit.percent, "periodSeconds": edit.period_seconds}]
    return _draft(view, summary, risk, scale_down, "policies", policies)


@builds(EnableScaleDown, on=WorkloadView)
def enable_scale_down(view: WorkloadView, _: EnableScaleDown) -> Draft:
    if view.scaled_object and view.scaled_object.is_marked(PAUSED_SCALE_IN):
        raise Refused(f"the {PAUSED_SCALE_IN} annotation would disable it again")
    scale_down = replace(pass_of(view).scale_down, select="Max")
    risk = "Someone switched it off, perhaps to protect long-running work: ask first."
    return _draft(view, "Enable scale-down", risk, scale_down, "selectPolicy", "Max")


def _draft(view: WorkloadView, summary: str, risk: str, scale_down: ScaleDownBehavior, key: str, value: Any) -> Draft:
    before = pass_of(view)
    if scale_down == before.scale_down:
        raise Refused("the HPA already has that setting")
    return hpa_or_keda_draft(
        view,
        KIND,
        summary,
        predict(replace(before, scale_down=scale_down)),
        risk,
        lambda hpa: [setting(hpa, ("behavior", "scaleDown", key), value)],
        lambda scaled_object: [setting(scaled_object, (*_KEDA_BEHAVIOR, "scaleDown", key), value)],
        replace(before, scale_down=scale_down),
    )

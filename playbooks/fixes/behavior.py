"""hpa.set-behavior"""

from dataclasses import replace
from typing import Any

from playbooks import wording
from playbooks.fixes.autoscaler import autoscaler_draft, pass_of, setting
from playbooks.fixes.draft import Draft, Refused
from playbooks.fixes.prediction import predict
from playbooks.model.edits import EnableScaleDown, SetPace, SetWindow
from playbooks.model.hpa import Policy
from playbooks.model.keda import PAUSED_SCALE_IN
from playbooks.replay.decision import Brakes
from playbooks.situation.situation import Situation

_KEDA_BEHAVIOR = ("advanced", "horizontalPodAutoscalerConfig", "behavior")


def set_window(situation: Situation, edit: SetWindow) -> Draft:
    brakes = replace(pass_of(situation).brakes, window=edit.seconds)
    summary = f"Shorten the window to {wording.span(edit.seconds)}"
    risk = "A load that comes in waves may make the count flap."
    return _draft(situation, summary, risk, brakes, "stabilizationWindowSeconds", edit.seconds)


def set_pace(situation: Situation, edit: SetPace) -> Draft:
    brakes = replace(pass_of(situation).brakes, policies=(Policy("Percent", edit.percent, edit.period_seconds),))
    summary = f"Allow {edit.percent}% to go every {wording.span(edit.period_seconds)}"
    risk = "Every later descent is this fast too, and more connections close at once."
    policies = [{"type": "Percent", "value": edit.percent, "periodSeconds": edit.period_seconds}]
    return _draft(situation, summary, risk, brakes, "policies", policies)


def enable_scale_down(situation: Situation, _: EnableScaleDown) -> Draft:
    if situation.scaled_object and situation.scaled_object.is_marked(PAUSED_SCALE_IN):
        raise Refused(f"the {PAUSED_SCALE_IN} annotation would disable it again")
    brakes = replace(pass_of(situation).brakes, select="Max")
    risk = "Someone switched it off, perhaps to protect long-running work: ask first."
    return _draft(situation, "Enable scale-down", risk, brakes, "selectPolicy", "Max")


def _draft(situation: Situation, summary: str, risk: str, brakes: Brakes, key: str, value: Any) -> Draft:
    before = pass_of(situation)
    if brakes == before.brakes:
        raise Refused("the HPA already has that setting")
    return autoscaler_draft(
        situation,
        "hpa.set-behavior",
        summary,
        predict(replace(before, brakes=brakes)),
        risk,
        lambda hpa: [setting(hpa, ("behavior", "scaleDown", key), value)],
        lambda scaled_object: [setting(scaled_object, (*_KEDA_BEHAVIOR, "scaleDown", key), value)],
    )

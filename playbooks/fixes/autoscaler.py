"""The object on which an HPA's settings are in force: the HPA, or the ScaledObject that writes it."""

from collections.abc import Callable
from typing import Any

from playbooks.fixes.draft import Draft, Refused, patch_of
from playbooks.model.fix import Effect
from playbooks.model.hpa import Hpa
from playbooks.model.keda import ScaledObject
from playbooks.model.meta import Path
from playbooks.model.steps import Change
from playbooks.replay.decision import Gauge, Pass
from playbooks.situation.situation import Situation


def pass_of(situation: Situation) -> Pass:
    if situation.next_pass is None:
        raise Refused("there is no working HPA to change")
    return situation.next_pass


def gauge_of(next_pass: Pass, key: str) -> Gauge:
    gauge = next_pass.gauge(key)
    if gauge is None:
        raise Refused("the HPA no longer has that metric")
    return gauge


def scaled_object_of(situation: Situation) -> ScaledObject:
    if situation.scaled_object:
        return situation.scaled_object
    if situation.hpa and (name := situation.hpa.scaled_object_name):
        raise Refused(f"KEDA reverts edits to this HPA: change ScaledObject {name}, which wasn't read.", is_advice=True)
    raise Refused("no ScaledObject scales this workload")


def setting(owner: Hpa | ScaledObject, path: Path, value: Any) -> Change:
    return Change.setting({"spec": owner.written_spec}, ("spec", *path), value)


def autoscaler_draft(
    situation: Situation,
    kind: str,
    summary: str,
    effect: Effect,
    risk: str,
    on_hpa: Callable[[Hpa], list[Change]],
    on_scaled_object: Callable[[ScaledObject], list[Change]],
) -> Draft:
    if situation.hpa is None or situation.is_keda_owned:
        return keda_draft(situation, summary, effect, risk, on_scaled_object(scaled_object_of(situation)))
    patch = patch_of(situation.world, situation.hpa, *on_hpa(situation.hpa))
    return Draft(kind, summary, effect, risk, (patch,), situation.hpa)


def keda_draft(situation: Situation, summary: str, effect: Effect, risk: str, changes: list[Change]) -> Draft:
    owner = scaled_object_of(situation)
    if owner.is_falling_back and not owner.is_frozen:  # a pause leaves the condition stale
        raise Refused("KEDA is serving a fallback figure, so the real load is unknown")
    return Draft("keda.patch", summary, effect, risk, (patch_of(situation.world, owner, *changes),), owner)

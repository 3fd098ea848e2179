"""Changes a ScaledObject: the settings that only KEDA has, and those that it copies to its HPA."""

from collections.abc import Callable
from dataclasses import replace

from playbooks import wording
from playbooks.controllers.hpa.decision import Pass
from playbooks.controllers.hpa.readings import Total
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
    triggers,
)
from playbooks.fixes.hpa_settings import gauge_of, pass_of, scaled_object_of, setting
from playbooks.fixes.patches import patch_of
from playbooks.fixes.prediction import MARGIN, predict
from playbooks.model import Hpa, ScaledObject, kinds
from playbooks.model.fix import KedaResumed, ReplicasAtMost
from playbooks.model.keda import FORCE_ACTIVATION, PAUSED, PAUSED_REPLICAS, PAUSED_SCALE_IN, PAUSED_SCALE_OUT
from playbooks.model.steps import Change
from playbooks.views.workload.backtest import Trial
from playbooks.views.workload.view import WorkloadView

KIND = FixKind(
    name="keda.patch",
    does="It does what the `hpa.*` kinds do, for an HPA that KEDA owns. It can also resume a paused ScaledObject, "
    "shorten the cooldown, raise an activation threshold or correct the bounds.",
    never="It never acts during a fallback, and never sends a workload to zero that may be serving requests.",
    undoable=Undoable.YES,
    removes=removal.pods,
    needs=may("patch", kinds.SCALED_OBJECT),
)


class RemoveKedaMarks(StoredEdit, frozen=True, tag="remove-keda-marks"):
    annotations: tuple[str, ...]


class SetCooldown(StoredEdit, frozen=True, tag="set-cooldown"):
    seconds: int


class SetActivation(StoredEdit, frozen=True, tag="set-activation"):
    metric: str
    threshold: int  # in whole units


class IdleCountAsMinimum(StoredEdit, frozen=True, tag="idle-count-as-minimum"):
    pass


@builds(RemoveKedaMarks, on=WorkloadView)
def remove_marks(view: WorkloadView, edit: RemoveKedaMarks) -> Draft:
    owner = scaled_object_of(view)
    marks = {PAUSED, PAUSED_REPLICAS, PAUSED_SCALE_IN, PAUSED_SCALE_OUT, FORCE_ACTIVATION}.intersection(
        edit.annotations
    )
    present = sorted(mark for mark in marks if owner.is_marked(mark))
    if not present:
        raise Refused(f"ScaledObject {owner.name} no longer has that annotation")
    changes = [Change(("metadata", "annotations", mark), owner.metadata.annotations[mark], None) for mark in present]
    lowest = owner.lowest_count
    text = f"KEDA's triggers set the count again, between {lowest} and {owner.spec.max_replica_count}."
    effect = Effect(text, KedaResumed(), MARGIN) if owner.is_frozen else Effect(text)
    if present == [PAUSED_SCALE_IN] and (before := view.next_pass) and before.current > before.minimum:
        effect = predict(replace(before, scale_down=replace(before.scale_down, select="Max")))
    summary = "Stop forcing activation" if present == [FORCE_ACTIVATION] else "Resume autoscaling"
    risk = f"Someone set this on purpose: ask first. With idle triggers the count can fall to {lowest} at once."
    if present == [PAUSED_SCALE_OUT]:
        summary, risk = (
            "Allow scale-out",
            "Someone set this on purpose, perhaps to protect what the pods call: ask first.",
        )
    now = view.next_pass
    resumed = Trial(replace(now, scale_down=replace(now.scale_down, select="Max"))) if now else None
    return keda_draft(view, summary, effect, risk, changes, resumed)


@builds(SetCooldown, on=WorkloadView)
def set_cooldown(view: WorkloadView, edit: SetCooldown) -> Draft:
    owner = scaled_object_of(view)
    last_active = owner.status.last_active_time
    if last_active is None or not owner.status.condition("Active").is_false:
        raise Refused("no cooldown is running")
    left = max(0, edit.seconds - int((view.world.now - last_active).total_seconds()))
    summary = f"Shorten the cooldown to {wording.span(edit.seconds)}"
    risk = "Work that comes after a short gap waits for a cold start, and work still in a pod is cut off sooner."
    changes = [setting(owner, ("cooldownPeriod",), edit.seconds)]
    return keda_draft(
        view,
        summary,
        _going_idle(owner, left),
        risk,
        changes,
        Trial(view.next_pass, cooldown=edit.seconds) if view.next_pass else None,
    )


@builds(SetActivation, on=WorkloadView)
def set_activation(view: WorkloadView, edit: SetActivation) -> Draft:
    owner = scaled_object_of(view)
    gauge = gauge_of(pass_of(view), edit.metric)
    if not isinstance(gauge.reading, Total) or gauge.reading.value > edit.threshold * 1000:
        raise Refused(f"{gauge.metric.label} would still be above that threshold")
    summary = f"Stay idle until it exceeds {edit.threshold}"
    risk = f"Real work of {edit.threshold} or less gets no pod: messages wait until more arrive, and requests fail."
    changes = triggers.set_activation(owner, gauge.metric, edit.threshold)
    trial = Trial(pass_of(view), activations={edit.metric: edit.threshold})
    return keda_draft(view, summary, _going_idle(owner, owner.spec.cooldown_period), risk, changes, trial)


@builds(IdleCountAsMinimum, on=WorkloadView)
def idle_count_as_minimum(view: WorkloadView, _: IdleCountAsMinimum) -> Draft:
    owner = scaled_object_of(view)
    idle = owner.spec.idle_replica_count
    if not idle:
        raise Refused("idleReplicaCount is no longer above zero")
    before = view.next_pass
    effect = predict(replace(before, minimum=idle)) if before else Effect(f"The HPA may go down to {idle}.")
    risk = f"Under light load it runs {wording.replicas(idle)}, not {owner.spec.min_replica_count}."
    changes = [setting(owner, ("minReplicaCount",), idle), setting(owner, ("idleReplicaCount",), None)]
    return keda_draft(
        view,
        f"Make {idle} the minimum",
        effect,
        risk,
        changes,
        Trial(replace(before, minimum=idle)) if before else None,
    )


def _going_idle(owner: ScaledObject, cooldown_left: int) -> Effect:
    if owner.idle_count is None or owner.has_trigger_error or owner.pauses:
        raise Refused("KEDA would not go idle anyway")
    seconds = cooldown_left + owner.spec.polling_interval
    text = f"{wording.replicas(owner.idle_count)} within about {wording.span(seconds)}."
    return Effect(text, ReplicasAtMost(owner.idle_count), seconds + MARGIN)


def hpa_or_keda_draft(
    view: WorkloadView,
    kind: FixKind,
    summary: str,
    effect: Effect,
    risk: str,
    on_hpa: Callable[[Hpa], list[Change]],
    on_scaled_object: Callable[[ScaledObject], list[Change]],
    after: Pass,
) -> Draft:
    """KEDA reverts edits to an HPA of its own, so there the same change goes to the ScaledObject."""
    if view.hpa is None or view.is_keda_owned:
        return keda_draft(view, summary, effect, risk, on_scaled_object(scaled_object_of(view)), Trial(after))
    if "names" in view.hpa.left_out:
        raise Refused("that row of kubectl get doesn't name the HPA's metrics")
    patch = patch_of(view.world, view.hpa, *on_hpa(view.hpa))
    return Draft(kind, summary, effect, risk, (patch,), view.hpa, trial=Trial(after))


def keda_draft(
    view: WorkloadView, summary: str, effect: Effect, risk: str, changes: list[Change], trial: Trial | None
) -> Draft:
    owner = scaled_object_of(view)
    if owner.is_falling_back and not owner.is_frozen:  # a pause leaves the condition stale
        raise Refused("KEDA is serving a fallback figure, so the real load is unknown")
    return Draft(KIND, summary, effect, risk, (patch_of(view.world, owner, *changes),), owner, trial=trial)

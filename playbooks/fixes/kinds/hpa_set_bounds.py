"""Changes an HPA's minimum, its maximum, or both."""

from dataclasses import replace

from playbooks import wording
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
from playbooks.model import Hpa, ScaledObject, kinds
from playbooks.model.fix import ReplicasAtLeast
from playbooks.model.steps import Change
from playbooks.views.workload.room import room_for
from playbooks.views.workload.view import WorkloadView

RISES_WITHIN = 600
KIND = FixKind(
    name="hpa.set-bounds",
    does="It lowers a minimum that is above 3, or equal to the maximum, to what the load needs. It stops at 2 "
    "replicas. It also raises a maximum that real load has reached, to what the load asks for but at most to double.",
    never="It never lowers the maximum below what the load needs, or while the load is unknown.",
    undoable=Undoable.YES,
    removes=removal.pods,
    needs=may("patch", kinds.HPA),
)


class SetBounds(StoredEdit, frozen=True, tag="set-bounds"):
    minimum: int
    maximum: int | None = None  # None leaves it as it is


class RaiseMaximum(StoredEdit, frozen=True, tag="raise-maximum"):
    maximum: int


@builds(RaiseMaximum, on=WorkloadView)
def raise_maximum(view: WorkloadView, edit: RaiseMaximum) -> Draft:
    before = pass_of(view)
    if edit.maximum <= before.maximum:
        raise Refused(f"the maximum is already {before.maximum}")
    if before.asked is None or before.asked <= before.maximum:
        raise Refused("the metrics no longer ask for more than the maximum")
    if view.hpa and view.hpa.spec.behavior and view.hpa.spec.behavior.scale_up.select_policy == "Disabled":
        raise Refused("Its scale-up is disabled too, so a higher maximum alone adds no replica", is_advice=True)
    count = min(before.asked, edit.maximum)
    text = f"{wording.replicas(count)} within a few minutes. {room_for(view, count - before.current)}"
    return hpa_or_keda_draft(
        view,
        KIND,
        f"Raise the maximum to {edit.maximum}",
        Effect(text, ReplicasAtLeast(before.maximum + 1), RISES_WITHIN),
        "More pods cost more, and put more load on whatever they call. The maximum may be there to protect that.",
        lambda hpa: [setting(hpa, ("maxReplicas",), edit.maximum)],
        lambda scaled_object: [setting(scaled_object, ("maxReplicaCount",), edit.maximum)],
        replace(before, maximum=edit.maximum),
    )


@builds(SetBounds, on=WorkloadView)
def set_bounds(view: WorkloadView, edit: SetBounds) -> Draft:
    before = pass_of(view)
    maximum = before.maximum if edit.maximum is None else edit.maximum
    if not 1 <= edit.minimum <= maximum:
        raise Refused("the minimum must lie between 1 and the maximum")
    after = replace(before, minimum=edit.minimum, maximum=maximum)
    if maximum < before.current:
        # The controller jumps to a bound without looking at a metric.
        if before.failing or before.asked is None or any(gauge.reading is None for gauge in before.gauges):
            raise Refused("a lower maximum would cut replicas while the load is unknown")
        if before.asked > maximum:
            raise Refused(f"the load needs {before.asked} replicas, more than that maximum")
    elif before.asked is not None and after.within_bounds(before.asked) >= before.current:
        raise Refused("the metrics ask for the present count anyway")

    keda, keeps_maximum = view.scaled_object, edit.maximum is None
    if not keeps_maximum and keda and keda.spec.min_replica_count <= keda.spec.max_replica_count:
        raise Refused("the ScaledObject's bounds have been corrected since")

    def changes(owner: Hpa | ScaledObject, suffix: str) -> list[Change]:
        minimum = setting(owner, (f"min{suffix}",), edit.minimum)
        return [minimum] if keeps_maximum else [minimum, setting(owner, (f"max{suffix}",), edit.maximum)]

    return hpa_or_keda_draft(
        view,
        KIND,
        f"Lower the minimum to {edit.minimum}" if keeps_maximum else f"Set bounds to {edit.minimum}–{edit.maximum}",
        predict(after),
        "Fewer replicas stand ready for a sudden burst or a lost node.",
        lambda hpa: changes(hpa, "Replicas"),
        lambda scaled_object: changes(scaled_object, "ReplicaCount"),
        after,
    )

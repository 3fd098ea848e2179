from collections.abc import Iterator

from playbooks.fixes.kinds.keda_patch import RemoveKedaMarks
from playbooks.model.keda import PAUSED_REPLICAS, PAUSED_SCALE_OUT
from playbooks.rules import Found, Rank, Role, Wants, rule, scopes
from playbooks.views.workload.view import WorkloadView


@rule("keda.paused", applies_to=scopes.SCALED_OBJECT, rank=Rank.CONTROLLER_STOPPED + 1)
def paused(view: WorkloadView) -> Iterator[Found]:
    """An annotation on the ScaledObject pins or freezes the count, or forbids scale-in or scale-out."""
    owner = view.scaled_object
    if owner is None or not owner.pauses:
        return
    annotations, next_pass = owner.metadata.annotations, view.next_pass
    floor = owner.lowest_count
    is_needed = next_pass is not None and any(
        each.ratio >= 1 and each.replicas >= next_pass.current for each in next_pass.proposals
    )
    has_surplus = not is_needed and (view.replicas is None or view.replicas > floor)
    facts = {
        "scaled_object": owner.name,
        "annotations": [f"{key}: {annotations[key][:40]}" for key in owner.pauses],
        "is_pinned": owner.is_marked(PAUSED_REPLICAS),
        "is_frozen": owner.is_frozen,
    }
    role = Role.HOLDS if owner.is_frozen or has_surplus else Role.NOTE
    yield Found(role, facts, edits=[RemoveKedaMarks(tuple(owner.pauses))])


@paused.also(scopes.SCALED_OBJECT, template="keda/paused_scale_out.jinja")
def scale_out(view: WorkloadView) -> Iterator[Found]:
    """KEDA neither wakes the workload, nor lets its HPA scale up."""
    owner = view.scaled_object
    if owner is None or owner.is_frozen or not owner.is_marked(PAUSED_SCALE_OUT):
        return
    is_asleep = view.replicas == 0 and not view.is_idle_under_keda
    role = Role.HOLDS if is_asleep or view.wants is Wants.MORE else Role.NOTE
    facts = {"scaled_object": owner.name, "annotation": PAUSED_SCALE_OUT}
    yield Found(role, facts, edits=[RemoveKedaMarks((PAUSED_SCALE_OUT,))], wants=Wants.MORE)

"""Taking a fix back. A patch's own preconditions protect a later edit; a group's settings are compared here."""

from collections.abc import Sequence

from msgspec import convert

from playbooks import wording
from playbooks.fixes import (
    AnyTarget,
    Draft,
    Effect,
    Refused,
    StoredEdit,
    builds,
)
from playbooks.fixes.declaration import DECLARED_KINDS
from playbooks.fixes.group_calls import objection_to_call
from playbooks.fixes.kinds.node_label import displaced_by
from playbooks.fixes.safety.restarts import restartable
from playbooks.model import Gone, Node, Ref, World, kinds
from playbooks.model.attachments import BudgetSpec
from playbooks.model.fix import ReplicasAtLeast, ReplicasAtMost, SettingsShow
from playbooks.model.steps import OUR_LABELS, DeleteBudget, GroupCall, Inverse, Patch
from playbooks.model.unread import Unread
from playbooks.views.group.view import GroupView
from playbooks.views.node.view import NodeView
from playbooks.views.workload.view import WorkloadView

SHOWS_WITHIN_SECONDS = 300
_COUNTS = (("spec", "replicas"), ("spec", "maxReplicas"), ("spec", "maxReplicaCount"))


class Undo(StoredEdit, frozen=True, tag="undo"):
    kind: str  # of the fix that it takes back
    summary: str
    steps: tuple[Inverse, ...]


@builds(Undo, on=AnyTarget)
def undo(asked: AnyTarget, edit: Undo) -> Draft:
    world, target = asked
    steps = tuple(_aimed(world, step) for step in edit.steps if not _is_of_a_pod_that_went(world, step))
    if not steps:
        raise Refused("the pods that it changed are gone")
    risks, is_reversible = ["What the fix was for may come back."], True
    for step in steps:
        if isinstance(step, GroupCall):
            if objection := objection_to_call(GroupView.named(world, step.ref.name), step):
                raise Refused(objection)
        elif isinstance(step, DeleteBudget):
            continue
        elif any(change.path[:2] == ("spec", "template") for change in step.changes):
            _check_restart(WorkloadView(world, step.ref), edit.kind)
            risks.insert(0, f"Restarts every pod of {step.ref.name}.")
        elif step.ref.kind == kinds.NODE.name and (displaced := _displaced(world, step)):
            risks.insert(0, f"No longer selected on {step.ref.name}: {wording.names(displaced)}.")
            is_reversible = False
    effect = _effect(world, target, [step for step in steps if not isinstance(step, DeleteBudget)])
    return Draft(
        DECLARED_KINDS[edit.kind], f"Undo: {edit.summary}", effect, " ".join(risks), steps, is_reversible=is_reversible
    )


def _aimed(world: World, step: Inverse) -> Inverse:
    """Only a budget that is still ours, and as we made it, is deleted."""
    if not isinstance(step, DeleteBudget):
        return step
    if isinstance(budgets := world.budgets(step.ref.namespace), Unread):
        raise Gone(step.ref, budgets)
    found = next((each for each in budgets if each.name == step.ref.name), None)
    if found is None:
        raise Gone(step.ref, None)
    if not OUR_LABELS.items() <= found.metadata.labels.items() or found.spec != convert(step.spec, BudgetSpec):
        raise Refused(f"{step.ref} has been changed since scalewhy made it")
    return DeleteBudget(step.ref, step.spec, found.metadata.uid)


def _effect(world: World, target: Ref, steps: Sequence[Patch | GroupCall]) -> Effect:
    text = "The earlier settings apply again."
    if target.kind == kinds.GROUP:
        shown = tuple(change for step in steps if step.ref == target for change in step.changes)
        return Effect(text, SettingsShow(shown) if shown else None, SHOWS_WITHIN_SECONDS)
    for change in (each for step in steps for each in step.changes if each.path in _COUNTS and each.after is not None):
        workload = WorkloadView(world, target).workload
        if workload is None:
            raise Refused(f"the count of {target} can't be read")
        now, count = workload.spec.replicas or 0, change.after
        if now > count or change.path[1] == "replicas":
            goal = ReplicasAtMost(count) if now > count else ReplicasAtLeast(count)
            return Effect(f"It goes from {now} to {wording.replicas(count)}.", goal, SHOWS_WITHIN_SECONDS)
    return Effect(text)


def _is_of_a_pod_that_went(world: World, step: Inverse) -> bool:
    return step.ref.kind == kinds.POD.name and world.pod(step.ref.namespace, step.ref.name) is None


def _check_restart(view: WorkloadView, kind: str) -> None:
    """Cluster Autoscaler serves nobody, so it may be down for a moment, as under the fix itself."""
    workload = view.workload
    is_calm = workload is not None and not workload.is_mid_rollout and workload.spec.strategy.type != "Recreate"
    if not (is_calm and kind.startswith(("autoscaler.", "asg."))):
        restartable(view)


def _displaced(world: World, step: Patch) -> list[str]:
    node = world.node(step.ref.name)
    if not isinstance(node, Node):
        raise Gone(step.ref, node)
    labels = dict(node.metadata.labels)
    for change in (each for each in step.changes if each.path[:2] == ("metadata", "labels") and each.path[2:]):
        labels[str(change.path[2])] = change.after
    return list(displaced_by(NodeView(world, node), {key: value for key, value in labels.items() if value is not None}))

"""Taking a fix back. A patch's own preconditions protect a later edit; a group's settings are compared here."""

from playbooks.fixes.draft import Draft, Refused
from playbooks.fixes.labels import displaced_by
from playbooks.fixes.workload import restartable
from playbooks.fleet.node_view import NodeView
from playbooks.fleet.view import GroupView
from playbooks.model import kinds
from playbooks.model.cluster import Node
from playbooks.model.edits import Undo
from playbooks.model.fix import Effect, SettingsShow
from playbooks.model.kinds import Ref
from playbooks.model.steps import GroupCall, Patch, value_at
from playbooks.model.unread import Gone
from playbooks.model.world import World
from playbooks.situation.situation import Situation

SHOWS_WITHIN_SECONDS = 300


def undo(world: World, target: Ref, edit: Undo) -> Draft:
    risks, is_reversible = ["What the fix was for may come back."], True
    for step in edit.steps:
        if isinstance(step, GroupCall):
            _check_group(GroupView.named(world, step.ref.name), step)
        elif any(change.path[:2] == ("spec", "template") for change in step.changes):
            restartable(Situation(world, step.ref))
            risks.insert(0, f"Restarts every pod of {step.ref.name}.")
        elif step.ref.kind == kinds.NODE.name and (displaced := _displaced(world, step)):
            risks.insert(0, f"No longer selected on {step.ref.name}: {', '.join(displaced[:8])}.")
            is_reversible = False
    shown = tuple(change for step in edit.steps if step.ref == target for change in step.changes)
    goal = SettingsShow(shown) if target.kind == kinds.GROUP and shown else None
    effect = Effect("The earlier settings apply again.", goal, SHOWS_WITHIN_SECONDS)
    return Draft(edit.kind, f"Undo: {edit.summary}", effect, " ".join(risks), edit.steps, is_reversible=is_reversible)


def _check_group(view: GroupView, step: GroupCall) -> None:
    if view.group.arn != step.uid:
        raise Refused(f"{view.ref} has been replaced since")
    settings = view.settings(*(change.path[0] for change in step.changes))
    if settings is None:
        raise Refused(f"the present settings of {view.ref} can't be read")
    for change in step.changes:
        if (found := value_at(settings, change.path)) != change.before:
            raise Refused(f"{change.path[-1]} of {view.ref} has been changed since, to {found}")
        if change.path[-1] in ("MaxSize", "maxSize") and view.group.desired_capacity > change.after:
            raise Refused(f"{view.ref} has grown past {change.after}, so that maximum would end instances")


def _displaced(world: World, step: Patch) -> list[str]:
    node = world.node(step.ref.name)
    if not isinstance(node, Node):
        raise Gone(step.ref, node)
    labels = dict(node.metadata.labels)
    for change in (each for each in step.changes if each.path[:2] == ("metadata", "labels") and each.path[2:]):
        labels[str(change.path[2])] = change.after
    return list(displaced_by(NodeView(world, node), {key: value for key, value in labels.items() if value is not None}))

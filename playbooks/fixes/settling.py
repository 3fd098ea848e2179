"""Whether an AWS call whose answer was lost took effect, judged from the group's state."""

from datetime import datetime, timedelta

from playbooks.model import IN_SERVICE, Gone, World
from playbooks.model.aws.groups import LEAVING
from playbooks.model.steps import AwsStep, GroupCall, InstanceCall, value_at
from playbooks.views.group.view import GroupView

CLOCK_SLACK = timedelta(minutes=1)


def took_effect(world: World, step: AwsStep, sent_at: datetime) -> bool | None:
    """None where that can't be told."""
    try:
        view = GroupView.named(world, step.ref.name if isinstance(step, GroupCall) else step.group)
    except Gone as gone:
        return True if not gone.unread and isinstance(step, InstanceCall) and step.ends_instance else None
    if view.group.arn != step.uid:
        return None
    if isinstance(step, InstanceCall):
        return _on_instance(view, step, sent_at)
    settings = view.settings(*(change.path[0] for change in step.changes))
    if settings is None:
        return None
    if all(change.shows_in(settings) for change in step.changes):
        return True
    return False if all(value_at(settings, change.path) == change.before for change in step.changes) else None


def _on_instance(view: GroupView, step: InstanceCall, sent_at: datetime) -> bool | None:
    member = view.group.member(step.ref.name)
    state = member.lifecycle_state if member else "Terminated"
    if step.action == "unprotect":
        return member is None or not member.is_protected
    if not step.hook:
        # A hook that timed out also ends the instance, but without the decrement. Only the activity tells them apart.
        about = (each for each in view.activities if each.instance_id == step.ref.name and each.is_termination)
        if any(each.says("a user request") and each.start_time >= sent_at - CLOCK_SLACK for each in about):
            return True
        return True if state in LEAVING and state != step.state and step.action == "terminate" else None
    if state == step.state:
        return False if len(view.hooks(state)) == 1 else None  # it may wait on another hook
    return True if state in (LEAVING if step.ends_instance else ("Pending:Proceed", IN_SERVICE)) else None

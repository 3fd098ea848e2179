"""What the fixes that make calls on named instances have in common."""

from collections.abc import Sequence
from typing import Literal

from msgspec.structs import replace

from playbooks import wording
from playbooks.controllers.zone_rebalancing import fullest_zone_first
from playbooks.fixes.declaration import Refused
from playbooks.fixes.safety.instances import harm_to_zones, objection_to_step
from playbooks.model import LAUNCH_WAIT, Member, Unread, ids
from playbooks.model.aws.groups import TERMINATE_WAIT
from playbooks.model.fix import Effect, InstancesGone
from playbooks.model.steps import InstanceAction, InstanceCall
from playbooks.views.group.view import GroupView

MOST_INSTANCES = 25  # each is named on the card
SHUTDOWN_SECONDS = 600


def empty_ones(view: GroupView, names: Sequence[str]) -> tuple[str, ...]:
    """The instances to name in an edit. If all run pods, all are named, so that the refusal names the pods."""
    return tuple([name for name in names if not view.cluster.harm_in_ending([name])] or names)[:MOST_INSTANCES]


def still_in(view: GroupView, names: Sequence[str], state: str) -> list[Member]:
    if len(names) > MOST_INSTANCES:
        raise Refused(f"one fix covers at most {MOST_INSTANCES} instances")
    members = [member for member in view.group.members_in(state) if member.instance_id in names]
    if not members:
        raise Refused(f"{wording.names(names)} {'is' if len(names) == 1 else 'are'} no longer in {state}")
    return fullest_zone_first(view.group, members) if state == LAUNCH_WAIT else members


def hook_answers(
    view: GroupView,
    members: Sequence[Member],
    state: str,
    result: Literal["CONTINUE", "ABANDON"],
    *,
    may_be_replaced: bool = False,
    is_second_call: bool = False,
) -> tuple[InstanceCall, ...]:
    """No API tells which hooks an instance still waits on, so each is answered until it moves."""
    hooks = view.hooks(state)
    if not hooks and not is_second_call:
        raise Refused("the hook's name is unknown, since the group's hooks weren't read")
    steps = []
    for member in members:
        call = replace(instance_call(view, member, result), may_be_replaced=may_be_replaced)
        is_saving = call.saves_console and not is_second_call
        steps += [replace(call, hook=hook.name, saves_console=is_saving and hook is hooks[0]) for hook in hooks]
    return checked(view, steps)


def instance_call(view: GroupView, member: Member, action: InstanceAction) -> InstanceCall:
    name, group = member.instance_id, view.group
    call = InstanceCall(
        view.instance_ref(name), group.arn, group.name, member.lifecycle_state, action, desired=group.desired_capacity
    )
    return replace(call, saves_console=call.ends_instance and action != "unprotect" and not _console_gap(view, name))


def checked(view: GroupView, steps: Sequence[InstanceCall], leaving: int = 0) -> tuple[InstanceCall, ...]:
    if reason := next(filter(None, (objection_to_step(view, step, leaving) for step in steps)), ""):
        raise Refused(f"No instance is ended from here, since {reason}", is_advice=True)
    return tuple(steps)


def check_zones(view: GroupView, steps: Sequence[InstanceCall]) -> None:
    if harm := harm_to_zones(view, steps):
        raise Refused(f"The group isn't shrunk from here: {harm}", is_advice=True)


def effect_of_ending(view: GroupView, members: Sequence[Member], follows: str, *, is_replaced: bool) -> Effect:
    names, hooks = tuple(ids(members)), view.hooks(TERMINATE_WAIT)
    wait = max((hook.heartbeat_timeout for hook in hooks), default=0)
    when = f"after termination hook {wording.names([hook.name for hook in hooks])} (up to {wording.span(wait)})"
    is_kept = view.group.retains_abandoned and any(hook.default_result == "ABANDON" for hook in hooks)
    kept = " If that hook times out, the retention policy keeps the instance running." if is_kept else ""
    others = None if is_replaced else tuple(name for name in ids(view.group.instances) if name not in names)
    text = f"Gone {when if hooks else 'within minutes'}; {follows}.{kept}"
    return Effect(text, InstancesGone(names, others), SHUTDOWN_SECONDS + wait)


def risk_of_ending(view: GroupView, steps: Sequence[InstanceCall]) -> str:
    is_one = len({step.ref for step in steps}) == 1
    return f"Whatever runs or is stored on {'it' if is_one else 'them'} is lost.{console_remark(view, steps)}"


def console_remark(view: GroupView, steps: Sequence[InstanceCall]) -> str:
    gap = next(filter(None, (_console_gap(view, step.ref.name) for step in steps)), None)
    if gap is None:
        return " The console output is saved first."
    return f" The console output can't be saved ({gap.reason})." if gap.is_failure else ""


def _console_gap(view: GroupView, instance_id: str) -> Unread | None:
    found = view.world.account.console(instance_id)
    return found if isinstance(found, Unread) else None


def some_of(members: Sequence[Member]) -> str:
    return members[0].instance_id if len(members) == 1 else wording.plural(len(members), "instance")

"""asg.abandon, asg.continue, asg.terminate and asg.clear-protection: calls on named instances."""

from collections.abc import Sequence
from typing import Literal

from msgspec.structs import replace

from playbooks import wording
from playbooks.controllers.zone_rebalancing import fullest_zone_first
from playbooks.fixes.draft import Draft, Refused
from playbooks.fixes.instance_safety import harm_to_zones, objection_to_step, replacements, within_surplus
from playbooks.model.aws.groups import IN_SERVICE, LAUNCH_WAIT, RETAINED, TERMINATE_WAIT, Member, capacity_of, ids
from playbooks.model.edits import AnswerHooks, ClearProtection, TerminateInstances
from playbooks.model.fix import CapacityAtMost, Effect, InstancesGone, InstancesInService
from playbooks.model.steps import InstanceAction, InstanceCall
from playbooks.model.unread import Unread
from playbooks.views.group.view import GroupView

MOST_INSTANCES = 25  # each is named on the card
SHUTDOWN_SECONDS = 600


def answer_hooks(view: GroupView, edit: AnswerHooks) -> Draft:
    members = _still_in(view, edit.instances, edit.state)
    some = _some(members)
    if edit.state == TERMINATE_WAIT:
        steps = _answers(view, members, edit.state, edit.result)
        effect = Effect("Gone within minutes.", InstancesGone(tuple(ids(members))), SHUTDOWN_SECONDS)
        risk = "What the hook's handler would still do, such as saving logs, is skipped." + _console(view, steps)
        kind = f"asg.{edit.result.lower()}"
        return Draft(kind, f"Release {some} from the hook", effect, risk, steps, is_reversible=False)
    if edit.result == "CONTINUE":
        steps = _answers(view, members, edit.state, edit.result)
        surplus = " The group is over its desired capacity, so AWS then removes instances of its own choice."
        if view.group.surplus > 0 and (harm := view.cluster.harm_in_ending(ids(view.group.instances))):
            surplus += f" Raise the desired capacity first: {harm}."
        return Draft(
            "asg.continue",
            f"Put {some} into service",
            Effect(
                "InService at once, and safe from the hook's timeout.", InstancesInService(tuple(ids(members))), 180
            ),
            "What the hook's handler would still do or check is skipped." + (surplus if view.group.surplus > 0 else ""),
            steps,
            is_reversible=False,
        )
    launching = replacements(view, members)
    if launching > edit.replacements:
        raise Refused(f"abandoning would now launch {wording.plural(launching, 'replacement')}")
    spare = within_surplus(view, members) if launching else members
    replaced = [member for member in members if member not in spare]
    steps = _answers(view, spare, edit.state, edit.result)
    steps += _answers(view, replaced, edit.state, edit.result, may_be_replaced=True)
    _check_zones(view, steps)
    if launching:
        follows = (
            f"{wording.plural(launching, 'replacement')} will launch from the same template, and meet the same hook"
        )
    else:
        follows = "no replacement launches" + (" while Launch is suspended" if _is_short_after(view, members) else "")
    summary = f"Abandon {some}" + (" and replace" if launching else "")
    effect = _gone(view, members, follows, is_replaced=launching > 0)
    return Draft("asg.abandon", summary, effect, _loss(view, steps), steps, is_reversible=False)


def terminate(view: GroupView, edit: TerminateInstances) -> Draft:
    group, members = view.group, _still_in(view, edit.instances, edit.state)
    spare = within_surplus(view, members) if edit.state == LAUNCH_WAIT else []
    needed = [member for member in members if member not in spare]
    if not needed:
        raise Refused("the desired capacity is already lower, so abandoning is enough")
    lowered = group.desired_capacity - capacity_of(needed)
    if edit.decrement and lowered < group.min_size:
        raise Refused(
            f"The minimum size of {group.min_size} leaves no room to terminate with a decrement", is_advice=True
        )
    action: InstanceAction = "terminate-and-decrement" if edit.decrement else "terminate"
    steps = _checked(view, [_call(view, member, action) for member in needed], capacity_of(spare))
    risk = _loss(view, steps)
    if edit.state == LAUNCH_WAIT:
        # AWS may take the call and still wait for the hook. After the decrement, abandoning brings no replacement.
        answers = _answers(view, needed, LAUNCH_WAIT, "ABANDON", may_be_replaced=True, is_second_call=True)
        first = _answers(view, spare, LAUNCH_WAIT, "ABANDON") if spare else ()
        steps = (*first, *sorted((*steps, *answers), key=lambda step: ids(needed).index(step.ref.name)))
        risk += " AWS may refuse this in Pending:Wait; nothing else is then tried."
    _check_zones(view, steps)
    if edit.state == RETAINED:
        risk += " It goes through the termination hook again: ask again then, and release it."
    if not edit.decrement:
        effect = _gone(view, members, "no replacement launches", is_replaced=False)
        return Draft("asg.terminate", f"Terminate {_some(members)}", effect, risk, steps, is_reversible=False)
    if view.autoscaler:
        risk += " Cluster Autoscaler raises the capacity again while a pod is pending."
    effect = _gone(view, members, f"desired capacity drops to {lowered}, so no replacement launches", is_replaced=False)
    summary = f"Terminate {_some(members)} and shrink to {lowered}"
    return Draft("asg.terminate", summary, effect, risk, steps, is_reversible=False)


def clear_protection(view: GroupView, edit: ClearProtection) -> Draft:
    group = view.group
    members = [member for member in _still_in(view, edit.instances, IN_SERVICE) if member.is_protected]
    if not members:
        raise Refused("those instances are no longer protected")
    steps = _checked(view, [_call(view, member, "unprotect") for member in members])
    kept = capacity_of(each for each in group.instances if each.is_protected and each not in members)
    size = max(group.desired_capacity, kept)
    if group.suspension("Terminate"):
        effect = Effect("Nothing goes until Terminate is resumed as well.")
    else:
        text = f"AWS picks among the unprotected instances, and the group goes from {group.capacity} to {size}."
        effect = Effect(text, CapacityAtMost(size), SHUTDOWN_SECONDS)
    risk = (
        "Protection usually marks work in progress, which ends with the instance. Those that stay remain unprotected."
    )
    return Draft("asg.clear-protection", f"Unprotect {_some(members)}", effect, risk, steps, is_reversible=False)


def empty_ones(view: GroupView, names: Sequence[str]) -> tuple[str, ...]:
    """The instances to name in an edit. If all run pods, all are named, so that the refusal names the pods."""
    return tuple([name for name in names if not view.cluster.harm_in_ending([name])] or names)[:MOST_INSTANCES]


def _still_in(view: GroupView, names: Sequence[str], state: str) -> list[Member]:
    if len(names) > MOST_INSTANCES:
        raise Refused(f"one fix covers at most {MOST_INSTANCES} instances")
    members = [member for member in view.group.members_in(state) if member.instance_id in names]
    if not members:
        raise Refused(f"{wording.names(names)} {'is' if len(names) == 1 else 'are'} no longer in {state}")
    return fullest_zone_first(view.group, members) if state == LAUNCH_WAIT else members


def _answers(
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
        call = replace(_call(view, member, result), may_be_replaced=may_be_replaced)
        is_saving = call.saves_console and not is_second_call
        steps += [replace(call, hook=hook.name, saves_console=is_saving and hook is hooks[0]) for hook in hooks]
    return _checked(view, steps)


def _call(view: GroupView, member: Member, action: InstanceAction) -> InstanceCall:
    name, group = member.instance_id, view.group
    call = InstanceCall(
        view.instance_ref(name), group.arn, group.name, member.lifecycle_state, action, desired=group.desired_capacity
    )
    return replace(call, saves_console=call.ends_instance and action != "unprotect" and not _console_gap(view, name))


def _checked(view: GroupView, steps: Sequence[InstanceCall], leaving: int = 0) -> tuple[InstanceCall, ...]:
    if reason := next(filter(None, (objection_to_step(view, step, leaving) for step in steps)), ""):
        raise Refused(f"No instance is ended from here, since {reason}", is_advice=True)
    return tuple(steps)


def _check_zones(view: GroupView, steps: Sequence[InstanceCall]) -> None:
    if harm := harm_to_zones(view, steps):
        raise Refused(f"The group isn't shrunk from here: {harm}", is_advice=True)


def _gone(view: GroupView, members: Sequence[Member], follows: str, *, is_replaced: bool) -> Effect:
    names, hooks = tuple(ids(members)), view.hooks(TERMINATE_WAIT)
    wait = max((hook.heartbeat_timeout for hook in hooks), default=0)
    when = f"after termination hook {wording.names([hook.name for hook in hooks])} (up to {wording.span(wait)})"
    is_kept = view.group.retains_abandoned and any(hook.default_result == "ABANDON" for hook in hooks)
    kept = " If that hook times out, the retention policy keeps the instance running." if is_kept else ""
    others = None if is_replaced else tuple(name for name in ids(view.group.instances) if name not in names)
    text = f"Gone {when if hooks else 'within minutes'}; {follows}.{kept}"
    return Effect(text, InstancesGone(names, others), SHUTDOWN_SECONDS + wait)


def _is_short_after(view: GroupView, members: Sequence[Member]) -> bool:
    return view.group.surplus < capacity_of(members)


def _loss(view: GroupView, steps: Sequence[InstanceCall]) -> str:
    is_one = len({step.ref for step in steps}) == 1
    return f"Whatever runs or is stored on {'it' if is_one else 'them'} is lost.{_console(view, steps)}"


def _console(view: GroupView, steps: Sequence[InstanceCall]) -> str:
    gap = next(filter(None, (_console_gap(view, step.ref.name) for step in steps)), None)
    if gap is None:
        return " The console output is saved first."
    return f" The console output can't be saved ({gap.reason})." if gap.is_failure else ""


def _console_gap(view: GroupView, instance_id: str) -> Unread | None:
    found = view.world.account.console(instance_id)
    return found if isinstance(found, Unread) else None


def _some(members: Sequence[Member]) -> str:
    return members[0].instance_id if len(members) == 1 else wording.plural(len(members), "instance")

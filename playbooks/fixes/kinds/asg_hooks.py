"""Answers the lifecycle hooks that instances wait on, in one of the two ways that AWS knows."""

from collections.abc import Sequence
from typing import Literal

from playbooks import wording
from playbooks.fixes import (
    AwsAction,
    Draft,
    Effect,
    FixKind,
    Refused,
    StoredEdit,
    Undoable,
    builds,
    removal,
)
from playbooks.fixes.instance_calls import (
    SHUTDOWN_SECONDS,
    check_zones,
    console_remark,
    effect_of_ending,
    hook_answers,
    risk_of_ending,
    some_of,
    still_in,
)
from playbooks.fixes.safety.instances import replacements, within_surplus
from playbooks.model import Member, capacity_of, ids
from playbooks.model.aws.groups import TERMINATE_WAIT
from playbooks.model.fix import InstancesGone, InstancesInService
from playbooks.views.group.view import GroupView

ABANDON = FixKind(
    name="asg.abandon",
    does="It rejects up to 25 named instances that wait on a launch hook, and says how many replacements follow. "
    "It isn't offered for an instance that is booting as usual.",
    never="It never ends an instance that runs pods, or one whose loss would set off zone rebalancing.",
    undoable=Undoable.NO,
    removes=removal.named_instances,
    needs=(AwsAction("autoscaling:CompleteLifecycleAction"),),
)
CONTINUE = FixKind(
    name="asg.continue",
    does="It puts an instance that has booted into service, or releases an instance from its termination hooks.",
    never="It never releases an instance that runs pods, or one that ECS may be draining.",
    undoable=Undoable.NO,
    removes=removal.named_instances,
    needs=(AwsAction("autoscaling:CompleteLifecycleAction"),),
)


class AnswerHooks(StoredEdit, frozen=True, tag="answer-hooks"):
    instances: tuple[str, ...]
    state: str  # the wait that they were seen in
    result: Literal["CONTINUE", "ABANDON"]
    replacements: int = 0  # the most that may launch as a result


@builds(AnswerHooks, on=GroupView)
def answer_hooks(view: GroupView, edit: AnswerHooks) -> Draft:
    members = still_in(view, edit.instances, edit.state)
    if edit.state == TERMINATE_WAIT:
        return _release(view, members, edit)
    return _put_into_service(view, members, edit) if edit.result == "CONTINUE" else _abandon(view, members, edit)


def _release(view: GroupView, members: Sequence[Member], edit: AnswerHooks) -> Draft:
    steps = hook_answers(view, members, edit.state, edit.result)
    effect = Effect("Gone within minutes.", InstancesGone(tuple(ids(members))), SHUTDOWN_SECONDS)
    risk = "What the hook's handler would still do, such as saving logs, is skipped." + console_remark(view, steps)
    kind = CONTINUE if edit.result == "CONTINUE" else ABANDON
    return Draft(kind, f"Release {some_of(members)} from the hook", effect, risk, steps)


def _put_into_service(view: GroupView, members: Sequence[Member], edit: AnswerHooks) -> Draft:
    steps = hook_answers(view, members, edit.state, edit.result)
    risk = "What the hook's handler would still do or check is skipped."
    if view.group.surplus > 0:
        risk += " The group is over its desired capacity, so AWS then removes instances of its own choice."
        if harm := view.cluster.harm_in_ending(ids(view.group.instances)):
            risk += f" Raise the desired capacity first: {harm}."
    effect = Effect(
        "InService at once, and safe from the hook's timeout.", InstancesInService(tuple(ids(members))), 180
    )
    return Draft(CONTINUE, f"Put {some_of(members)} into service", effect, risk, steps)


def _abandon(view: GroupView, members: Sequence[Member], edit: AnswerHooks) -> Draft:
    launching = replacements(view, members)
    some = wording.plural(launching, "replacement")
    if launching > edit.replacements:
        raise Refused(f"abandoning would now launch {some}")
    spare = within_surplus(view, members) if launching else members
    replaced = [member for member in members if member not in spare]
    steps = hook_answers(view, spare, edit.state, edit.result)
    steps += hook_answers(view, replaced, edit.state, edit.result, may_be_replaced=True)
    check_zones(view, steps)
    summary, follows = f"Abandon {some_of(members)}", "no replacement launches"
    if launching:
        summary += " and replace"
        follows = f"{some} will launch from the same template, and meet the same hook"
    elif view.group.surplus < capacity_of(members):
        follows += " while Launch is suspended"
    return Draft(
        ABANDON,
        summary,
        effect_of_ending(view, members, follows, is_replaced=launching > 0),
        risk_of_ending(view, steps),
        steps,
    )

"""Terminates named instances."""

from playbooks.fixes import (
    AwsAction,
    Draft,
    FixKind,
    Refused,
    StoredEdit,
    Undoable,
    builds,
    removal,
)
from playbooks.fixes.instance_calls import (
    check_zones,
    checked,
    effect_of_ending,
    hook_answers,
    instance_call,
    risk_of_ending,
    some_of,
    still_in,
)
from playbooks.fixes.safety.instances import within_surplus
from playbooks.model import LAUNCH_WAIT, capacity_of, ids
from playbooks.model.aws.groups import RETAINED
from playbooks.model.steps import InstanceAction
from playbooks.views.group.view import GroupView

KIND = FixKind(
    name="asg.terminate",
    does="It terminates instances that wait on a launch hook and lowers the desired capacity, where abandoning "
    "would only replace them. It also ends retained instances, and Standby instances of a group that is being"
    " torn down.",
    never="It never ends an instance that runs pods, or one whose loss would set off zone rebalancing.",
    undoable=Undoable.NO,
    removes=removal.named_instances,
    needs=(
        AwsAction("autoscaling:TerminateInstanceInAutoScalingGroup"),
        AwsAction("autoscaling:CompleteLifecycleAction"),
    ),
)


class TerminateInstances(StoredEdit, frozen=True, tag="terminate-instances"):
    instances: tuple[str, ...]
    state: str
    decrement: bool


@builds(TerminateInstances, on=GroupView)
def terminate(view: GroupView, edit: TerminateInstances) -> Draft:
    group, members = view.group, still_in(view, edit.instances, edit.state)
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
    steps = checked(view, [instance_call(view, member, action) for member in needed], capacity_of(spare))
    risk = risk_of_ending(view, steps)
    if edit.state == LAUNCH_WAIT:
        # AWS may take the call and still wait for the hook. After the decrement, abandoning brings no replacement.
        answers = hook_answers(view, needed, LAUNCH_WAIT, "ABANDON", may_be_replaced=True, is_second_call=True)
        first = hook_answers(view, spare, LAUNCH_WAIT, "ABANDON") if spare else ()
        steps = (*first, *sorted((*steps, *answers), key=lambda step: ids(needed).index(step.ref.name)))
        risk += " AWS may refuse this in Pending:Wait; nothing else is then tried."
    check_zones(view, steps)
    if edit.state == RETAINED:
        risk += " It goes through the termination hook again: ask again then, and release it."
    if not edit.decrement:
        effect = effect_of_ending(view, members, "no replacement launches", is_replaced=False)
        return Draft(KIND, f"Terminate {some_of(members)}", effect, risk, steps)
    if view.autoscaler:
        risk += " Cluster Autoscaler raises the capacity again while a pod is pending."
    effect = effect_of_ending(
        view, members, f"desired capacity drops to {lowered}, so no replacement launches", is_replaced=False
    )
    summary = f"Terminate {some_of(members)} and shrink to {lowered}"
    return Draft(KIND, summary, effect, risk, steps)

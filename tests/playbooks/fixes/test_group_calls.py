"""What must hold for a call on a group's settings, or on one of its instances."""

import pytest
from msgspec.structs import replace

from playbooks.fixes.declaration import Refused
from playbooks.fixes.group_calls import group_call, objection_to_call, update
from playbooks.fixes.safety import instances
from playbooks.model.steps import InstanceCall
from playbooks.views.group.view import GroupView
from tests.playbooks.fixes.worlds import live
from tests.saved_groups import DAY, SavedGroup, suspending

OPERATED = {"Operator": {"Principal": "batch.amazonaws.com"}}
RETAINS = {"InstanceLifecyclePolicy": {"RetentionTriggers": {"TerminateHookAbandon": "retain"}}}
LAUNCH_WAIT, TERMINATE_WAIT, DECREMENT = "Pending:Wait", "Terminating:Wait", "terminate-and-decrement"


def view_of(saved, *denied):
    return GroupView.named(live(saved, *denied), "workers")


def longer_hook(view):
    sent = {"LifecycleHookName": "config", "DefaultResult": "ABANDON"}
    return group_call(view, "PutLifecycleHook", sent, {("Hooks", "config", "HeartbeatTimeout"): 7000})


def in_zones(serving, waiting="", desired=None, **group):
    saved = SavedGroup(0, len(serving) if desired is None else desired, AvailabilityZones=["a", "b"], **group)
    for zone in serving:
        saved.launch(DAY, AvailabilityZone=zone)
    saved.waiting = [saved.launch(60, LAUNCH_WAIT, AvailabilityZone=zone) for zone in waiting]
    return saved


def call_on(view, name, action, **more):
    hook = "config" if action in ("CONTINUE", "ABANDON") else ""
    state, desired = view.group.member(name).lifecycle_state, view.group.desired_capacity
    return replace(InstanceCall(view.instance_ref(name), "", "workers", state, action, hook, desired=desired), **more)


@pytest.mark.parametrize(("group", "maximum"), [(OPERATED, 11), ({}, 10)], ids=["operated", "unchanged"])
def test_no_call_is_drawn_up_that_aws_would_refuse_or_that_changes_nothing(group, maximum):
    with pytest.raises(Refused):
        update(view_of(SavedGroup(**group)), MaxSize=maximum)


def test_a_setting_that_cannot_be_read_is_not_changed():
    saved = SavedGroup().hook()
    call = longer_hook(view_of(saved))
    with pytest.raises(Refused):
        longer_hook(view_of(saved, "Hook"))
    unset = replace(call, changes=(replace(call.changes[0], before=None),))
    assert not objection_to_call(view_of(saved), call)
    assert all(objection_to_call(view_of(saved, "Hook"), each) for each in (call, unset))


def test_a_call_is_not_made_once_an_operator_has_taken_over():
    call = update(view_of(SavedGroup()), MaxSize=11)
    assert objection_to_call(view_of(SavedGroup(**OPERATED)), call)


@pytest.mark.parametrize(("serving", "objects"), [("aabb", False), ("aaab", True)])
def test_rebalancing_is_not_resumed_once_the_zones_are_uneven(serving, objects):
    view, process = view_of(in_zones(serving, **suspending("AZRebalance"))), "AZRebalance"
    call = group_call(view, "ResumeProcesses", {"ScalingProcesses": [process]}, {("SuspendedProcesses", process): None})
    assert bool(objection_to_call(view, call)) is objects


@pytest.mark.parametrize("is_inherited", [False, True])
def test_a_tag_is_not_written_over_a_change_to_its_inheritance(is_inherited):
    view = view_of(SavedGroup(Tags=[{"Key": "pool", "Value": "cpu", "PropagateAtLaunch": is_inherited}]))
    sent = {"Tags": [{"Key": "pool", "Value": "gpu", "PropagateAtLaunch": False}]}
    call = group_call(view, "CreateOrUpdateTags", sent, {("Tags", "pool"): "gpu"})
    assert bool(objection_to_call(view, call)) is is_inherited


def test_an_instance_that_has_left_the_group_needs_no_call():
    saved = SavedGroup(1)
    call = call_on(view_of(saved), saved.serving[0], "terminate")
    assert [bool(instances.moved_on(view_of(each), call)) for each in (saved, SavedGroup())] == [False, True]


@pytest.mark.parametrize(
    ("state", "action", "group", "objects"),
    [
        ("Standby", "terminate", {}, True),
        ("Standby", "terminate", {"maximum": 0}, False),
        ("InService", "unprotect", {}, False),
        ("InService", "unprotect", {"tags": {"AmazonECSManaged": ""}}, True),
        (TERMINATE_WAIT, "ABANDON", {}, False),
        (TERMINATE_WAIT, "ABANDON", RETAINS, True),
        (TERMINATE_WAIT, "CONTINUE", RETAINS, False),
        (LAUNCH_WAIT, "ABANDON", RETAINS, False),
        (LAUNCH_WAIT, "terminate", suspending("Terminate"), True),
        (LAUNCH_WAIT, "ABANDON", suspending("Terminate"), False),
        (LAUNCH_WAIT, "ABANDON", {"desired": 1}, True),
        (LAUNCH_WAIT, "ABANDON", {"desired": 1, **suspending("Launch")}, False),
    ],
    ids=str,
)
def test_an_instance_is_ended_only_where_that_does_what_the_card_says(state, action, group, objects):
    saved = SavedGroup(**group)
    name, view = saved.launch(DAY, state), view_of(saved)
    assert bool(instances.objection(view, call_on(view, name, action))) is objects


@pytest.mark.parametrize(("other", "objects"), [("Standby", False), ("Quarantined", True)])
def test_no_decrement_is_made_beside_an_instance_in_an_unknown_state(other, objects):
    saved = SavedGroup(desired=1)
    name, _, view = saved.launch(60, LAUNCH_WAIT), saved.launch(DAY, other), view_of(saved)
    assert bool(instances.objection(view, call_on(view, name, DECREMENT))) is objects


@pytest.mark.parametrize(
    ("action", "on_the_card", "now", "objects"),
    [(DECREMENT, 1, 2, True), ("ABANDON", 1, 2, False), ("CONTINUE", 3, 1, True), ("CONTINUE", 3, 2, False)],
)
def test_a_resize_stops_only_the_calls_whose_result_it_changes(action, on_the_card, now, objects):
    saved = SavedGroup(1, desired=now)
    name, view = saved.launch(60, LAUNCH_WAIT), view_of(saved)
    call = call_on(view, name, action, desired=on_the_card, may_be_replaced=True)
    assert bool(instances.objection(view, call)) is objects


@pytest.mark.parametrize(
    ("action", "may_be_replaced", "harms"),
    [("ABANDON", False, True), ("ABANDON", True, False), ("CONTINUE", False, False)],
)
def test_only_a_loss_without_a_replacement_unbalances_the_zones(action, may_be_replaced, harms):
    saved = in_zones("aa", waiting="b")
    view = view_of(saved)
    call = call_on(view, saved.waiting[0], action, may_be_replaced=may_be_replaced)
    assert bool(instances.harm_to_zones(view, [call])) is harms


def test_an_instance_that_does_not_count_uses_up_no_surplus():
    saved = SavedGroup(desired=0)
    _, waiting, view = saved.launch(DAY, "Standby"), saved.launch(60, LAUNCH_WAIT), view_of(saved)
    assert [each.instance_id for each in instances.within_surplus(view, view.group.instances)] == [waiting]

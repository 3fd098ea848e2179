"""A group changes between two calls of an approved plan, and the later call is not made."""

import pytest

from bot.commands.targets import Target
from bot.settings import ClusterSettings
from bot.sources.connection import Cluster
from bot.store.records import State
from bot.store.store import Store
from playbooks.model import kinds
from tests.lab.bot_process import LAB_CLUSTER
from tests.lab.incidents import hook_holds_scale_in, slow_boot
from tests.office import Office
from tests.saved import offers

NAME = "orders-worker"
ZONES = ["us-east-1a", "us-east-1b", "us-east-1c"]
TERMINATE, ANSWER = "TerminateInstanceInAutoScalingGroup", "CompleteLifecycleAction"


@pytest.fixture
def office(aws, redis_server):
    return Office(Cluster(ClusterSettings(**LAB_CLUSTER)), Store(redis_server.url), Target(NAME, kinds.GROUP))


def written(aws):
    return [name for name, _ in aws.writes]


def played_out(office, aws, plan):
    for _ in range(20):
        if (plan := office.look(plan, seconds=20)).state not in (State.APPROVED, State.WATCHING):
            break
        aws.advance(40)
    return plan


def stuck_in_zones(aws, serving, waiting):
    """Each letter is an instance in that zone. Those that wait have done so for 25 minutes."""
    aws.rewind(1500)
    group = aws.add_group(NAME, desired=len(serving), AvailabilityZones=ZONES)
    group.add_hook("await-config", "launch")
    group.set_desired(len(serving + waiting))
    aws.advance(1500)
    for instance, zone in zip(group.members, serving + waiting, strict=True):
        instance.zone = f"us-east-1{zone}"
    return group


def test_following_the_advice_shrinks_the_group_without_the_loss_of_a_serving_instance(aws, office):
    group = stuck_in_zones(aws, "aabb", "cc")
    assert offers(office.ask()) == ["asg.abandon"]
    group.suspend("AZRebalance")
    assert played_out(office, aws, office.approved("asg.terminate")).state is State.VERIFIED
    aws.advance(7200)
    assert list(group.states()) == group.launched[:4]


def test_instances_leave_in_an_order_that_keeps_the_zones_even(aws, office):
    group = stuck_in_zones(aws, "abc", "ccbbaa")
    assert played_out(office, aws, office.approved("asg.terminate")).state is State.VERIFIED
    assert (list(group.states()), len(group.launched)) == (group.launched[:3], 9)


def test_rebalancing_that_is_resumed_between_two_decrements_stops_the_second(aws, office):
    group = stuck_in_zones(aws, "aabb", "cc")
    group.suspend("AZRebalance")
    aws.after(TERMINATE, lambda: group.fields["SuspendedProcesses"].clear())
    plan = played_out(office, aws, office.approved("asg.terminate"))
    assert (written(aws).count(TERMINATE), group.fields["DesiredCapacity"]) == (1, 5)
    assert "AZRebalance" in plan.outcome


def test_an_operator_that_takes_over_between_two_calls_stops_the_second(aws, office):
    group, _ = hook_holds_scale_in(aws)
    aws.after(ANSWER, lambda: group.fields.update(Operator={"Principal": "batch.amazonaws.com"}))
    plan = played_out(office, aws, office.approved("asg.abandon"))
    assert (written(aws), "batch.amazonaws.com" in plan.outcome) == ([ANSWER], True)


@pytest.mark.parametrize("change", ["ecs-drains", "hooks-unread"])
def test_a_termination_hook_is_not_released_once_ecs_may_be_draining(aws, office, change):
    group = aws.add_group(NAME, desired=3)
    group.add_hook("archive-logs", "terminate")
    group.set_desired(1)
    aws.advance(60)
    changes = {
        "ecs-drains": lambda: group.add_hook("ecs-managed-draining-termination-hook", "terminate"),
        "hooks-unread": lambda: aws.deny("autoscaling:DescribeLifecycleHooks"),
    }
    aws.after(ANSWER, changes[change])
    plan = played_out(office, aws, office.approved("asg.continue"))
    assert (written(aws), "ECS" in plan.outcome) == ([ANSWER], True)


def test_a_group_that_is_replaced_between_two_calls_gets_no_second(aws, office):
    group, _ = hook_holds_scale_in(aws)
    successor = group.fields["AutoScalingGroupARN"].replace(":autoScalingGroup:", ":autoScalingGroup:0")
    aws.after(ANSWER, lambda: group.fields.update(AutoScalingGroupARN=successor))
    plan = played_out(office, aws, office.approved("asg.abandon"))
    assert (written(aws), plan.state) == ([ANSWER], State.FAILED)


def test_an_instances_console_is_saved_before_the_call_that_ends_it(aws, office):
    group, stuck = hook_holds_scale_in(aws)
    group.console, saved = slow_boot, []
    aws.after(ANSWER, lambda: saved.append(office.store.console(f"lab:{min(stuck)}")))
    plan = office.look(office.approved("asg.abandon"))
    assert [(each.plan_id, bool(each.output)) for each in saved] == [(plan.id, True)]

"""The AWS stand-in, checked through real boto3."""

from datetime import UTC, datetime, timedelta

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError, ConnectionClosedError

from tests.lab.aws import Aws

ORDERS = {"AutoScalingGroupName": "orders"}
NODEGROUP = {"clusterName": "prod", "nodegroupName": "gpu"}
TARGETS = "arn:aws:elasticloadbalancing:us-east-1:111122223333:targetgroup/orders/1"


@pytest.fixture(scope="module")
def session():
    """Shared, as loading the service models is the slow part."""
    return boto3.Session("lab", "lab", region_name="us-east-1")


@pytest.fixture
def aws(monkeypatch):
    with Aws() as stand_in:
        for name, value in stand_in.environment.items():
            monkeypatch.setenv(name, value)
        yield stand_in


@pytest.fixture
def client(aws, session):
    return lambda service, **keys: session.client(service, config=Config(retries={"total_max_attempts": 1}), **keys)


@pytest.fixture
def scaling(client):
    return client("autoscaling")


def refusal(call, **parameters):
    with pytest.raises(ClientError) as caught:
        call(**parameters)
    reply = caught.value.response
    return f"{reply['ResponseMetadata']['HTTPStatusCode']} {reply['Error']['Code']}: {reply['Error']['Message']}"


def activities(scaling):
    return scaling.describe_scaling_activities(**ORDERS)["Activities"]


def states(group):
    return list(group.states().values())


def one_serving_and_one_waiting(aws, **fields):
    group = aws.add_group("orders", desired=1, **fields)
    group.add_hook("boot", "launch")
    group.set_desired(2)
    aws.advance(60)
    return group


def test_one_advance_plays_every_timeout_and_replacement_at_its_own_time(aws, scaling):
    aws.rewind(3 * 3600)
    group = aws.add_group("orders")
    group.add_hook("boot", "launch")
    group.set_desired(1)
    aws.advance(3 * 3600)

    newest, *older = activities(scaling)
    cancelled = [each for each in older if each["StatusCode"] == "Cancelled"]
    assert group.states() == {group.launched[2]: "Pending:Wait"}
    assert newest["StatusCode"] == "MidLifecycleAction"
    assert [round((each["EndTime"] - each["StartTime"]).total_seconds()) for each in cancelled] == [3630, 3630]
    assert cancelled[0]["StatusMessage"].endswith("was abandoned: Heartbeat Timeout")
    assert "a user request" in cancelled[-1]["Cause"]
    assert abs(aws.now() - datetime.now(UTC)) < timedelta(seconds=5)


def test_a_launch_needs_every_hook_and_each_can_be_answered_once(aws, scaling):
    group = aws.add_group("orders")
    group.add_hook("first", "launch")
    group.add_hook("second", "launch", timeout=100)
    group.set_desired(1)
    aws.advance(100)
    answer = ORDERS | {"InstanceId": group.launched[0], "LifecycleActionResult": "CONTINUE"}
    scaling.complete_lifecycle_action(LifecycleHookName="first", **answer)
    group.heartbeat(group.launched[0], "second")
    aws.advance(60)
    assert states(group) == ["Pending:Wait"]
    assert "No active Lifecycle Action found" in refusal(
        scaling.complete_lifecycle_action, LifecycleHookName="first", **answer
    )
    group.answer(group.launched[0], "second", "CONTINUE")
    aws.advance(10)
    assert states(group) == ["InService"]


def test_an_abandoned_launch_is_replaced_meets_termination_hooks_and_can_be_retained(aws, scaling):
    group = one_serving_and_one_waiting(
        aws, InstanceLifecyclePolicy={"RetentionTriggers": {"TerminateHookAbandon": "retain"}}
    )
    group.add_hook("drain", "terminate", timeout=300)
    abandoned = group.launched[1]
    group.answer(abandoned, "boot", "ABANDON")
    aws.advance(60)
    assert states(group) == ["InService", "Terminating:Wait", "Pending:Wait"]
    assert [each["StatusCode"] for each in activities(scaling)[:3]] == [
        "MidLifecycleAction",
        "MidTerminatingLifecycleAction",
        "Cancelled",
    ]
    aws.advance(300)
    assert group.states()[abandoned] == "Terminating:Retained"
    terminate = scaling.terminate_instance_in_auto_scaling_group
    assert "ValidationError" in refusal(terminate, InstanceId=abandoned, ShouldDecrementDesiredCapacity=True)
    terminate(InstanceId=abandoned, ShouldDecrementDesiredCapacity=False)
    aws.advance(10)
    group.answer(abandoned, "drain", "CONTINUE")
    aws.advance(30)
    assert abandoned not in group.states()


@pytest.mark.parametrize(("outcome", "left"), [("at-once", []), ("after-hook", ["Pending:Wait"])])
def test_terminating_a_waiting_instance_decrements_once(aws, scaling, outcome, left):
    aws.terminate_while_waiting = outcome
    group = one_serving_and_one_waiting(aws)
    request = {"InstanceId": group.launched[1], "ShouldDecrementDesiredCapacity": True}
    scaling.terminate_instance_in_auto_scaling_group(**request)
    assert "ScalingActivityInProgress" in refusal(scaling.terminate_instance_in_auto_scaling_group, **request)
    aws.advance(60)
    assert (states(group), group.fields["DesiredCapacity"]) == (["InService", *left], 1)
    aws.advance(3600)
    assert (states(group), len(group.launched)) == (["InService"], 2)


def test_refused_changes_leave_the_group_as_it_was(aws, scaling):
    group = one_serving_and_one_waiting(aws)
    group.fields["MinSize"] = 2
    terminate = scaling.terminate_instance_in_auto_scaling_group
    request = {"InstanceId": group.launched[1], "ShouldDecrementDesiredCapacity": True}
    assert "violate group's min size constraint" in refusal(terminate, **request)
    assert "below min value 2" in refusal(scaling.set_desired_capacity, DesiredCapacity=1, **ORDERS)
    aws.terminate_while_waiting = "refused"
    assert "ScalingActivityInProgress" in refusal(terminate, **request)
    group.fields["Operator"] = {"Principal": "ecs.amazonaws.com"}
    assert "ecs.amazonaws.com" in refusal(scaling.update_auto_scaling_group, MinSize=0, **ORDERS)
    assert (states(group), group.fields["DesiredCapacity"]) == (["InService", "Pending:Wait"], 2)


@pytest.mark.parametrize(
    ("picks", "left"),
    [(False, ["InService", "Pending:Wait"]), (True, ["InService"]), ("healthy-first", ["Pending:Wait"])],
)
def test_scale_in_picks_as_the_switch_says(aws, scaling, picks, left):
    aws.scale_in_picks_waiting = picks
    group = one_serving_and_one_waiting(aws)
    scaling.set_desired_capacity(DesiredCapacity=1, **ORDERS)
    aws.advance(60)
    assert states(group) == left


def test_suspension_protection_and_draining_each_hold_up_a_teardown(aws, scaling, client):
    group = aws.add_group("orders", desired=1, TargetGroupARNs=[TARGETS], NewInstancesProtectedFromScaleIn=True)
    group.suspend("Terminate")
    group.delete()
    assert len(activities(scaling)) == 1
    scaling.resume_processes(ScalingProcesses=["Terminate"], **ORDERS)
    aws.advance(600)
    assert [each["StatusCode"] for each in activities(scaling)] == ["Cancelled", "Successful"]
    scaling.set_instance_protection(InstanceIds=group.launched, ProtectedFromScaleIn=False, **ORDERS)
    aws.advance(200)
    assert activities(scaling)[0]["StatusCode"] == "WaitingForELBConnectionDraining"
    attributes = client("elbv2").describe_target_group_attributes(TargetGroupArn=TARGETS)["Attributes"]
    assert {"Key": "deregistration_delay.timeout_seconds", "Value": "300"} in attributes
    aws.advance(200)
    assert scaling.describe_auto_scaling_groups()["AutoScalingGroups"] == []


def test_standby_and_frozen_instances_stay_and_are_not_replaced(aws):
    group = aws.add_group("orders", desired=2)
    group.standby(group.launched[0])
    group.force_state(group.launched[1], "Some:NewState")
    aws.advance(3600)
    assert (states(group), group.fields["DesiredCapacity"]) == (["Standby", "Some:NewState"], 1)


@pytest.mark.parametrize(("reaches_running", "launches"), [(False, 2), (True, 1)])
def test_a_longer_grace_ends_the_replacements(aws, scaling, reaches_running, launches):
    aws.grace_change_reaches_running = reaches_running
    group = aws.add_group("orders", desired=1, HealthCheckType="ELB", HealthCheckGracePeriod=300)
    group.healthy_after = 500
    scaling.update_auto_scaling_group(HealthCheckGracePeriod=600, **ORDERS)
    aws.advance(3600)
    assert (states(group), len(group.launched)) == (["InService"], launches)
    assert sum("ELB system health check failure" in each["Cause"] for each in activities(scaling)) == launches - 1


def test_failed_launches_back_off_until_the_cause_is_gone(aws, scaling):
    group = aws.add_group("orders")
    group.launch_error = "There is no Spot capacity available that matches your request."
    group.set_desired(1)
    aws.advance(600)
    assert [(each["StatusCode"], each["StatusMessage"]) for each in activities(scaling)] == [
        ("Failed", group.launch_error)
    ] * 4
    group.launch_error = None
    aws.advance(660)
    assert states(group) == ["InService"]


def test_hooks_and_tags_keep_what_a_change_leaves_out(aws, scaling):
    aws.add_group("orders", tags={"team": "a<b"}).add_hook("boot", "launch", default="CONTINUE", target="arn:topic")
    scaling.put_lifecycle_hook(LifecycleHookName="boot", HeartbeatTimeout=60, **ORDERS)
    tags = [
        {
            "ResourceId": "orders",
            "ResourceType": "auto-scaling-group",
            "Key": "k",
            "Value": "",
            "PropagateAtLaunch": False,
        }
    ]
    scaling.create_or_update_tags(Tags=tags)
    (hook,) = scaling.describe_lifecycle_hooks(**ORDERS)["LifecycleHooks"]
    (group,) = scaling.describe_auto_scaling_groups(Filters=[{"Name": "tag-key", "Values": ["k"]}])["AutoScalingGroups"]
    assert (hook["DefaultResult"], hook["GlobalTimeout"], hook["NotificationTargetARN"]) == (
        "CONTINUE",
        6000,
        "arn:topic",
    )
    assert {each["Key"]: each["Value"] for each in group["Tags"]} == {"team": "a<b", "k": ""}
    assert aws.writes[1:] == [("CreateOrUpdateTags", {"Tags": tags})]


def test_ec2_shows_terminated_instances_with_their_last_console_output(aws, client):
    ec2, group = client("ec2"), aws.add_group("orders", desired=2, instance_type="t2.micro")
    group.console = lambda uptime: f"up {uptime // 100:.0f}00 s ✓"
    aws.advance(100)
    group.set_desired(1)
    aws.advance(1000)
    filters = [{"Name": "tag:aws:autoscaling:groupName", "Values": ["orders"]}]
    found = [each["Instances"][0] for each in ec2.describe_instances(Filters=filters)["Reservations"]]
    assert aws.calls == [("DescribeInstances", {"Filters": filters})]
    assert [(each["State"]["Name"], each["PrivateDnsName"]) for each in found] == [
        ("terminated", ""),
        ("running", "ip-10-0-0-11.ec2.internal"),
    ]
    assert [ec2.get_console_output(InstanceId=each)["Output"] for each in group.launched] == [
        "up 100 s ✓",
        "up 1100 s ✓",
    ]
    assert "UnsupportedOperation" in refusal(ec2.get_console_output, InstanceId=group.launched[1], Latest=True)
    assert "InvalidInstanceID.NotFound" in refusal(ec2.describe_instances, InstanceIds=["i-0123456789abcdef0"])


def test_a_launch_template_leads_to_the_size_of_its_instance_type(aws, client):
    ec2, template = client("ec2"), aws.add_group("orders", instance_type="g4dn.xlarge").fields["LaunchTemplate"]
    reply = ec2.describe_launch_template_versions(LaunchTemplateId=template["LaunchTemplateId"], Versions=["1"])
    name = reply["LaunchTemplateVersions"][0]["LaunchTemplateData"]["InstanceType"]
    (kind,) = ec2.describe_instance_types(InstanceTypes=[name])["InstanceTypes"]
    assert (kind["VCpuInfo"]["DefaultVCpus"], kind["GpuInfo"]["Gpus"][0]["Count"]) == (4, 1)


def test_lists_are_served_as_staged_in_pages_within_the_limits(aws, scaling, client):
    aws.page_size, group = 2, aws.add_group("orders", desired=5)
    group.policies.append({"PolicyName": "cpu", "Enabled": False})
    group.scheduled_actions.append({"ScheduledActionName": "morning", "StartTime": "2026-01-01T08:00:00Z"})
    group.refreshes.append({"InstanceRefreshId": "r", "Status": "Baking"})
    group.warm_pool.append({"InstanceId": "i-warm", "LifecycleState": "Warmed:Stopped"})
    aws.alarms += [{"AlarmName": name, "StateUpdatedTimestamp": datetime(2026, 1, 1, tzinfo=UTC)} for name in "abcd"]

    pages = scaling.get_paginator("describe_auto_scaling_instances").paginate(InstanceIds=group.launched)
    alarms = client("cloudwatch").get_paginator("describe_alarms").paginate(AlarmNames=list("abc"))
    assert [len(each["AutoScalingInstances"]) for each in pages] == [2, 2, 1]
    assert alarms.build_full_result()["MetricAlarms"] == aws.alarms[:3]
    assert scaling.describe_policies(**ORDERS)["ScalingPolicies"] == [group.policies[0] | ORDERS]
    assert scaling.describe_scheduled_actions(**ORDERS)["ScheduledUpdateGroupActions"][0]["StartTime"].hour == 8
    assert scaling.describe_instance_refreshes(**ORDERS)["InstanceRefreshes"] == [group.refreshes[0] | ORDERS]
    assert scaling.describe_warm_pool(**ORDERS)["Instances"] == group.warm_pool
    assert "ValidationError" in refusal(scaling.describe_auto_scaling_instances, MaxRecords=51)
    assert "ValidationError" in refusal(scaling.describe_auto_scaling_instances, InstanceIds=["i-1"] * 51)
    assert "InvalidNextToken" in refusal(scaling.describe_policies, NextToken="2")


def test_a_node_group_update_arrives_later_and_only_once(aws, client):
    eks, group = client("eks"), aws.add_group("orders", minimum=1, desired=1)
    group.manage_with_eks("prod", "gpu", labels={"a": "1"})
    request = NODEGROUP | {
        "scalingConfig": {"minSize": 0},
        "labels": {"addOrUpdateLabels": {"b": "2"}},
        "clientRequestToken": "once",
    }
    assert (
        eks.update_nodegroup_config(**request)["update"]["id"] == eks.update_nodegroup_config(**request)["update"]["id"]
    )
    assert (eks.describe_nodegroup(**NODEGROUP)["nodegroup"]["status"], group.fields["MinSize"]) == ("UPDATING", 1)
    aws.advance(3)
    after = eks.describe_nodegroup(**NODEGROUP)["nodegroup"]
    assert (after["status"], after["labels"], group.fields["MinSize"]) == ("ACTIVE", {"a": "1", "b": "2"}, 0)
    assert aws.calls[0] == ("UpdateNodegroupConfig", request)
    assert refusal(eks.describe_nodegroup, clusterName="prod", nodegroupName="x").startswith("404 ResourceNotFound")


@pytest.mark.parametrize(("reverts", "expected"), [(False, (600, 2)), (True, (15, 0))])
def test_eks_keeps_or_reverts_a_direct_edit(aws, scaling, reverts, expected):
    aws.eks_reverts_edits, group = reverts, aws.add_group("orders", HealthCheckGracePeriod=15)
    group.manage_with_eks("prod", "gpu")
    scaling.update_auto_scaling_group(HealthCheckGracePeriod=300, MinSize=2, **ORDERS)
    scaling.update_auto_scaling_group(HealthCheckGracePeriod=600, **ORDERS)
    aws.advance(10)
    assert (group.fields["HealthCheckGracePeriod"], group.fields["DesiredCapacity"]) == expected


@pytest.mark.parametrize(
    ("service", "method", "parameters", "denied", "throttled"),
    [
        ("autoscaling", "describe_policies", {}, "403 AccessDenied:", "400 Throttling:"),
        ("cloudwatch", "describe_alarms", {}, "403 AccessDenied:", "400 Throttling:"),
        ("ec2", "describe_instances", {}, "403 UnauthorizedOperation:", "503 RequestLimitExceeded:"),
        ("eks", "describe_nodegroup", NODEGROUP, "403 AccessDeniedException:", "429 ThrottlingException:"),
    ],
)
def test_each_service_refuses_in_its_own_words(aws, client, service, method, parameters, denied, throttled):
    call, operation = getattr(client(service), method), method.title().replace("_", "")
    aws.allow_only([f"{service}:Describe*"])
    aws.throttle(operation, 1)
    aws.fail(operation, "Broken", "as staged", status=500)
    assert refusal(call, **parameters).startswith(throttled)
    assert refusal(call, **parameters) == "500 Broken: as staged"
    aws.deny(f"{service}:{operation}")
    assert refusal(call, **parameters).startswith(denied)
    assert aws.calls == [(operation, parameters)] * 3


def test_a_lost_reply_has_done_its_work_and_a_callback_follows_the_read(aws, scaling):
    group = aws.add_group("orders")
    aws.lose_reply("SetDesiredCapacity")
    with pytest.raises(ConnectionClosedError):
        scaling.set_desired_capacity(DesiredCapacity=1, **ORDERS)
    aws.after("DescribeAutoScalingGroups", lambda: scaling.set_desired_capacity(DesiredCapacity=2, **ORDERS))
    assert scaling.describe_auto_scaling_groups()["AutoScalingGroups"][0]["DesiredCapacity"] == 1
    assert group.fields["DesiredCapacity"] == 2


def test_an_assumed_role_signs_with_its_own_key(aws, client):
    role = client("sts").assume_role(RoleArn="arn:aws:iam::111122223333:role/writer", RoleSessionName="bot")
    key = role["Credentials"]["AccessKeyId"]
    client("autoscaling", aws_access_key_id=key, aws_secret_access_key="lab").describe_policies()
    assert (aws.access_keys, key[:4], aws.writes) == (["lab", key], "ASIA", [])


def test_other_operations_are_invalid_but_recorded(aws, scaling, client):
    assert "InvalidAction" in refusal(scaling.delete_auto_scaling_group, **ORDERS)
    assert "InvalidAction" in refusal(client("eks").delete_nodegroup, **NODEGROUP)
    assert "InvalidAction" in refusal(client("ssm").describe_instance_information)
    assert aws.writes == [("DeleteAutoScalingGroup", ORDERS), ("DeleteNodegroup", NODEGROUP)]


def test_a_misspelt_field_fails_the_test_instead_of_passing_for_an_outage(client):
    with pytest.raises(ValueError, match="has no Grace"), Aws() as other:
        other.add_group("orders", Grace=1)
        refusal(client("autoscaling", endpoint_url=other.url).describe_auto_scaling_groups)


@pytest.mark.parametrize("suspended", [(), ("AZRebalance",), ("Launch",)])
def test_uneven_zones_are_rebalanced_by_launching_first_and_then_terminating(aws, suspended):
    group = aws.add_group("zoned", desired=4, AvailabilityZones=["us-east-1a", "us-east-1b"])
    group.suspend(*suspended)
    group.members[1].zone = "us-east-1a"
    aws.advance(10)
    assert list(group.states().values()) == ["InService"] * 4 + ([] if suspended else ["Pending"])
    aws.advance(600)
    assert list(group.capacity.by_zone().values()) == ([3, 1] if suspended else [2, 2])

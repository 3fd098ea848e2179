"""The live AWS source, through real boto3."""

import json

import boto3
import pytest

from bot.commands.as_json import report_json
from bot.commands.questions import scan, why
from bot.commands.targets import parse_target
from bot.errors import BadInput, Unreachable
from bot.settings import ClusterSettings
from bot.sources.connection import Cluster
from bot.sources.files.source import FileSource
from playbooks.model.hpa import HpaDefaults
from playbooks.model.world import World
from tests.lab.incidents import health_check_kills_slow_boots, hook_holds_scale_in
from tests.saved import codes, offers, outcome


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """botocore's back-off, recorded instead of slept."""
    slept = []
    monkeypatch.setattr("botocore.endpoint.time", type("Time", (), {"sleep": slept.append}))
    return slept


def world(**settings):
    return Cluster(ClusterSettings(**settings)).world()


def ask(target, **settings):
    return why(world(**settings), parse_target([target], None))


def test_every_page_is_followed(aws):
    _, stuck = hook_holds_scale_in(aws)
    for number in range(5):
        aws.add_group(f"other-{number}")
    aws.page_size = 1
    result = scan(world(), "")
    assert result.headline == "6 groups: 1 waiting, 5 fine."
    assert result.reports[0].findings[0].facts["instances"] == sorted(stuck)
    assert len(world().account.activities("orders-worker")) == 4
    assert len(world().account.instances(stuck)) == 2


def test_a_throttled_read_backs_off_and_succeeds(aws, pauses):
    hook_holds_scale_in(aws)
    aws.throttle("DescribeLifecycleHooks", 3)
    aws.throttle("DescribeInstances", 1)
    report = ask("asg/orders-worker")
    assert (offers(report), report.unread, len(pauses)) == (["asg.abandon"], (), 4)


def test_a_read_that_stays_throttled_is_unread(aws):
    hook_holds_scale_in(aws)
    aws.throttle("DescribeLifecycleHooks", 50)
    report = ask("asg/orders-worker")
    assert [(each.source, each.reason) for each in report.unread] == [
        ("lifecycle hooks", "AWS kept throttling the call")
    ]
    assert (outcome(report), offers(report)) == (("waiting", "asg.launch-hook"), [])


def test_a_denied_read_names_its_iam_action_and_is_not_taken_for_none(aws):
    aws.add_group("web", desired=3)
    assert outcome(ask("web")) == ("held", "asg.no-scale-in-policy")
    aws.deny("autoscaling:DescribePolicies")
    report = ask("web")
    assert outcome(report) == ("unknown",)
    assert [each.reason for each in report.unread] == ["denied: needs the IAM action autoscaling:DescribePolicies"]


def test_a_denied_group_is_unreachable_not_unknown(aws):
    aws.deny("autoscaling:DescribeAutoScalingGroups")
    with pytest.raises(Unreachable, match="autoscaling:DescribeAutoScalingGroups"):
        ask("asg/web")


def test_a_state_that_is_new_to_us_is_shown_and_rules_out_a_decrement(aws):
    group, _ = hook_holds_scale_in(aws, desired=4)
    group.force_state(group.launched[0], "Hibernating:Soon")
    report = ask("asg/orders-worker")
    assert "1 Hibernating:Soon" in report.overview[0]
    assert (report.verdict, codes(report)[0], offers(report)) == ("unknown", "autoscaler.unmodelled", [])


def test_without_a_region_aws_is_not_asked(aws, monkeypatch):
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    with pytest.raises(Unreachable, match="no AWS region is set"):
        ask("asg/web")
    assert aws.calls == []
    aws.add_group("web")
    assert ask("asg/web", region="us-east-1").verdict == "fine"


def test_an_account_that_is_down_is_unreachable(monkeypatch):
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    with pytest.raises(Unreachable, match="Could not connect"):
        ask("asg/web")


def test_a_configured_role_signs_every_call(aws):
    aws.add_group("web")
    role = "arn:aws:iam::111122223333:role/scalewhy"
    with pytest.raises(Unreachable, match="sts:AssumeRole"):
        ask("asg/web", role_arn=role)
    aws.allow_only(["*"])
    ask("asg/web", role_arn=role)
    signed = [key for (name, _), key in zip(aws.calls, aws.access_keys, strict=True) if name != "AssumeRole"]
    assert {key[:4] for key in signed} == {"ASIA"}


@pytest.mark.parametrize(
    "typed", ["asg/Web_Blue", "ASG/web_blue", "Web_Blue", "web_blue", "autoscalinggroups/Web_Blue"]
)
def test_a_groups_name_is_found_as_people_type_it(aws, typed):
    aws.add_group("Web_Blue")
    assert str(ask(typed).target) == "asg/Web_Blue"


def test_a_misspelt_group_gets_a_suggestion(aws):
    aws.add_group("orders-worker")
    with pytest.raises(BadInput, match=r"Did you mean asg/orders-worker\?"):
        ask("asg/order-worker")


def test_an_instance_is_traced_to_its_group_even_after_it_has_gone(aws):
    group = health_check_kills_slow_boots(aws)
    report = ask(group.launched[0].upper())
    assert (report.timeline.instance, codes(report)) == (group.launched[0], ["launch.grace-period"])
    with pytest.raises(BadInput, match="is in no Auto Scaling group"):
        ask("i-0123456789abcdef0")


def test_a_type_without_a_live_console_gives_its_snapshot(aws):
    group = aws.add_group("old", desired=1, instance_type="t2.micro")
    aws.advance(60)
    assert "Linux" in world().account.console(group.launched[0]).output


def test_what_the_cli_would_save_gives_the_live_answer(aws, tmp_path):
    group = health_check_kills_slow_boots(aws)
    scaling, ec2, name = boto3.client("autoscaling"), boto3.client("ec2"), {"AutoScalingGroupName": "render-gpu"}
    replies = [
        scaling.describe_auto_scaling_groups(),
        scaling.describe_scaling_activities(**name),
        scaling.describe_lifecycle_hooks(**name),
        scaling.describe_policies(**name),
        ec2.describe_instances(),
        *(ec2.get_console_output(InstanceId=each) for each in group.launched),
    ]
    for number, reply in enumerate(replies):
        del reply["ResponseMetadata"]
        (tmp_path / f"out-{number}").write_text(json.dumps(reply, indent=4, default=str), encoding="utf-16")
    live, files = world(), FileSource([str(tmp_path)], "default")
    saved = World("default", live.now, files, HpaDefaults(), files.account)
    reports = [json.loads(report_json(why(each, parse_target(["render-gpu"], None)))) for each in (live, saved)]
    assert reports[0]["findings"] == reports[1]["findings"] != []

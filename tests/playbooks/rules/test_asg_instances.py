import pytest

from tests.saved import NOW, ago, codes, notes, offers, outcome
from tests.saved_groups import DAY, SCRIPT_FAILS, SavedGroup, finished_after, suspending

RETAINS = {"InstanceLifecyclePolicy": {"RetentionTriggers": {"TerminateHookAbandon": "retain"}}}


def waiting(age=1500, desired=2, console=None, **group):
    saved = SavedGroup(2, desired, **group).hook()
    saved.launch(age, "Pending:Wait", console)
    return saved


def test_a_wait_past_its_timeout_is_held_by_heartbeats():
    report = waiting(age=9000).ask()
    assert outcome(report) == ("held", "asg.launch-hook")
    assert "something sends heartbeats" in report.findings[0].summary


def test_a_wait_of_days_is_held_even_with_the_hooks_unread():
    assert waiting(age=3 * DAY).without("LifecycleHooks").ask().verdict == "held"


def test_of_two_hooks_the_one_that_can_still_be_open_decides():
    saved = SavedGroup(2).hook("short", timeout=600).hook("long", default="CONTINUE")
    saved.launch(1500, "Pending:Wait")
    report = saved.ask()
    assert (report.findings[0].facts["hook"], (report.ends_at - NOW).total_seconds()) == ("long", 2100)


def test_a_wanted_launch_that_has_only_begun_is_left_alone():
    assert offers(waiting(age=40, desired=3).ask()) == []


def test_where_a_replacement_would_launch_the_decrement_is_a_separate_choice():
    terminate, abandon = waiting(desired=3).ask().fixes
    assert "1 replacement will launch" in abandon.effect.text
    assert terminate.summary.endswith("shrink to 2")


def test_at_the_minimum_there_is_no_decrement():
    report = waiting(desired=3, minimum=3).ask()
    assert offers(report) == ["asg.abandon"]
    assert "minimum size of 3" in report.findings[0].advice[0]


def test_a_failed_boot_script_is_quoted_as_why_nobody_answers():
    report = waiting(desired=3, console=SCRIPT_FAILS).ask()
    assert (report.verdict, "jq: command not found" in report.findings[0].summary) == ("held", True)


def test_a_hook_that_ends_before_the_boot_is_given_more_time():
    saved = SavedGroup(desired=1, flags=[]).hook(timeout=300)
    saved.launch(2 * 3600, ready_after=480)
    saved.group["DesiredCapacity"] = 2
    for age in (900, 500):
        message = "Lifecycle Action with token 1 was abandoned: Heartbeat Timeout"
        saved.activity(f"Launching a new EC2 instance: i-{age:017}", age, "Cancelled", message=message)
    report = saved.ask()
    assert outcome(report)[:2] == ("held", "asg.launch-hook")
    assert report.fixes[0].change[1] == "  Hooks.config.HeartbeatTimeout: 300 → 720"


def test_a_ready_node_that_the_group_wants_is_only_continued():
    saved = SavedGroup(desired=1, flags=[]).hook()
    saved.launch(900, "Pending:Wait", ready_after=60)
    assert offers(saved.ask()) == ["asg.continue"]


def test_a_termination_hook_is_not_completed_over_pods():
    saved = SavedGroup(desired=0, flags=[]).hook("drain", "TERMINATING")
    saved.pod("db-0", saved.launch(DAY, "Terminating:Wait", ready_after=60))
    report = saved.ask()
    assert (offers(report), "shop/db-0" in report.findings[0].advice[-1]) == ([], True)


def test_a_retained_instance_is_held_until_someone_terminates_it():
    saved = SavedGroup(**RETAINS).hook("drain", "TERMINATING")
    saved.launch(DAY, "Terminating:Retained")
    report = saved.ask()
    assert (outcome(report), offers(report)) == (("held", "asg.terminate-hook"), ["asg.terminate"])


def test_a_pooled_instance_is_not_taken_for_one_in_pending_wait():
    saved = SavedGroup(2, minimum=2, WarmPoolConfiguration={}).hook()
    pooled = [{"InstanceId": "i-0bbbbbbbb", "LifecycleState": "Warmed:Pending:Wait"}]
    saved.replies.append({"WarmPoolConfiguration": {}, "Instances": pooled})
    assert (outcome(saved.ask()), notes(saved.ask())) == (("fine", "asg.at-min"), ["asg.warm-pool"])


def test_an_excess_smaller_than_any_weight_is_no_surplus():
    saved = SavedGroup(desired=6, minimum=6)
    for _ in range(2):
        saved.launch(DAY, WeightedCapacity="4", ProtectedFromScaleIn=True)
    assert outcome(saved.ask()) == ("fine", "asg.at-min")


@pytest.mark.parametrize("fields", [suspending("Terminate"), {}], ids=["resuming Terminate", "clearing protection"])
def test_aws_is_not_let_loose_on_nodes_with_pods(fields):
    saved = SavedGroup(desired=0, flags=[], **fields)
    saved.pod("db-0", saved.launch(DAY, ready_after=60, ProtectedFromScaleIn=not fields))
    report = saved.ask()
    assert (report.verdict, offers(report), "shop/db-0" in report.findings[0].advice[-1]) == ("held", [], True)


def test_standby_is_terminated_only_in_a_teardown():
    for maximum, offered in ((4, []), (0, ["asg.terminate"])):
        saved = SavedGroup(maximum=maximum)
        saved.launch(DAY, "Standby")
        assert (codes(saved.ask()), offers(saved.ask())) == (["asg.standby"], offered)


def test_an_unhealthy_instance_that_a_suspension_keeps_is_a_finding():
    saved = SavedGroup(desired=1, minimum=1, **suspending("ReplaceUnhealthy"))
    saved.launch(DAY, HealthStatus="Unhealthy")
    assert codes(saved.ask())[0] == "asg.suspended"


def test_a_surplus_is_traced_to_a_lambda_or_a_failed_activity_or_left_unknown():
    lambda_arn = "arn:aws:lambda:us-east-1:111122223333:function:picker:prod"
    assert outcome(SavedGroup(3, 1, TerminationPolicies=[lambda_arn]).ask()) == ("held", "asg.termination-policy")
    failed = SavedGroup(3, 1).activity("Terminating EC2 instance: i-0cccccccc", 7200, "Failed", message="Not allowed")
    assert "Not allowed" in failed.ask().findings[0].summary
    assert outcome(SavedGroup(3, 1).ask()) == ("unknown",)


def test_draining_ends_with_the_target_groups_delay():
    saved = SavedGroup(1, TargetGroupARNs=["arn:tg"], minimum=1)
    leaving = saved.launch(DAY, "Terminating")
    saved.record(
        "Activities",
        Description=f"Terminating EC2 instance: {leaving}",
        StartTime=ago(100),
        StatusCode="WaitingForELBConnectionDraining",
    )
    saved.replies.append({"Attributes": [{"Key": "deregistration_delay.timeout_seconds", "Value": "900"}]})
    assert (saved.ask().ends_at - NOW).total_seconds() == 800


def test_an_instance_that_has_booted_may_be_put_into_service():
    assert offers(waiting(desired=3, console=finished_after(40)).ask())[0] == "asg.continue"


def test_a_failed_removal_is_quoted_while_the_group_is_over_its_size():
    saved = SavedGroup(serving=3, desired=2)
    saved.activity("Terminating EC2 instance: i-1", 60, "Failed", message="Operation not permitted")
    report = saved.ask()
    assert outcome(report) == ("held", "asg.scale-in-failed")
    assert report.findings[0].facts["said"] == "Operation not permitted"

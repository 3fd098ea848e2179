import pytest

from tests.saved import NOW, ago, codes, notes, offers, outcome
from tests.saved_groups import SavedGroup, finished_after, suspending


def stepping(*steps):
    return SavedGroup(4).policy("in", PolicyType="StepScaling", StepAdjustments=list(steps))


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        (SavedGroup(4).tracking(settings={"DisableScaleIn": True}), "DisableScaleIn"),
        (SavedGroup(4).policy("in", ScalingAdjustment=-1, Enabled=False), "Enabled false"),
        (stepping({"MetricIntervalLowerBound": 0, "ScalingAdjustment": -1}), "MetricIntervalUpperBound 0"),
        (SavedGroup(4), "no scaling policy"),
    ],
)
def test_a_policy_that_cannot_scale_in_is_named_with_its_flaw(saved, words):
    report = saved.ask()
    assert (outcome(report), words in report.findings[0].summary) == (("held", "asg.no-scale-in-policy"), True)


@pytest.mark.parametrize(
    "alarm",
    [
        {"ActionsEnabled": False},
        {"StateValue": "INSUFFICIENT_DATA"},
        {"StateValue": "OK", "StateReason": "Threshold Crossed: no datapoints were received for 3 periods"},
        {"StateValue": "OK", "Threshold": 0},
    ],
)
def test_an_alarm_that_cannot_act_holds_the_group(alarm):
    assert outcome(SavedGroup(4).policy("in", ScalingAdjustment=-1, alarm=alarm).ask()) == ("held", "asg.alarm-broken")


def test_one_tracking_policy_without_data_outvotes_another_unless_load_needs_the_size_anyway():
    def with_cpu(state):
        return SavedGroup(4).tracking(state=state).tracking("requests", state="INSUFFICIENT_DATA").ask()

    assert outcome(with_cpu("ALARM")) == ("held", "asg.alarm-broken")
    assert (outcome(with_cpu("OK")), notes(with_cpu("OK"))) == (("fine", "asg.policy-holds"), ["asg.alarm-broken"])


def test_target_tracking_rounds_a_small_group_back_up():
    report = SavedGroup(2).tracking(value=30.0, threshold=35).ask()
    assert outcome(report) == ("held", "asg.policy-holds")
    assert "ceil(2 × 30/50) = 2. An instance goes at 25 or less" in report.findings[0].summary


@pytest.mark.parametrize(("mode", "verdict"), [("ForecastAndScale", "fine"), ("ForecastOnly", "unknown")])
def test_only_a_forecast_that_scales_is_a_floor(mode, verdict):
    saved = SavedGroup(4, PredictedCapacity=4).tracking()
    saved.record("ScalingPolicies", PolicyName="ahead", PredictiveScalingConfiguration={"Mode": mode})
    assert saved.ask().verdict == verdict


def test_a_warm_up_far_longer_than_the_boot_is_offered_a_cut():
    saved = SavedGroup(3, 4, DefaultInstanceWarmup=3600).tracking()
    saved.launch(630, console=finished_after(100))
    report = saved.ask()
    assert (outcome(report), (report.ends_at - NOW).total_seconds()) == (("waiting", "asg.cooldown"), 3000)
    assert report.fixes[0].change[1] == "  DefaultInstanceWarmup: 3600 → 300"
    saved.aws["ScalingPolicies"][0]["EstimatedInstanceWarmup"] = 3000
    assert offers(saved.ask()) == []


def test_suspended_alarms_hold_a_group_even_when_the_alarms_were_not_saved():
    report = SavedGroup(4, **suspending("AlarmNotification")).tracking().without("MetricAlarms").ask()
    assert (outcome(report), offers(report)) == (("held", "asg.suspended"), ["asg.resume-process"])


def scheduled(**evening):
    saved = SavedGroup(8, minimum=8).tracking()
    saved.activity("Launching a new EC2 instance", 3600, cause="a scheduled action changing the desired capacity")
    return saved.record(
        "ScheduledUpdateGroupActions", ScheduledActionName="evening", Recurrence="0 19 * * *", **evening
    )


def test_a_schedule_is_read_in_its_own_time_zone():
    report = scheduled(MinSize=2, TimeZone="Europe/Berlin", StartTime=ago(60)).ask()
    assert (codes(report)[0], (report.ends_at - NOW).total_seconds(), offers(report)) == ("asg.scheduled", 5 * 3600, [])


def test_a_schedule_that_leaves_the_minimum_lowers_nothing_and_an_unread_one_proves_nothing():
    assert outcome(scheduled(DesiredCapacity=2).ask())[:2] == ("held", "asg.scheduled")
    assert scheduled().without("ScheduledUpdateGroupActions").ask().verdict == "unknown"


def test_a_pinned_idle_group_is_offered_a_lower_minimum_with_the_attribute_to_change():
    stack = {"aws:cloudformation:stack-name": "web"}
    report = SavedGroup(6, minimum=6, maximum=6, tags=stack).tracking().ask()
    assert outcome(report) == ("held", "asg.at-min")
    assert all(words in report.fixes[0].reverted_by for words in ("stack web", "MinSize = 2"))


def test_a_group_with_an_operator_gets_no_change_of_settings():
    report = SavedGroup(6, minimum=6, maximum=6, Operator={"Principal": "ecs.amazonaws.com"}).tracking().ask()
    assert (offers(report), "ecs.amazonaws.com" in report.findings[0].advice[0]) == ([], True)

from datetime import timedelta

import pytest

from tests import manifests as m
from tests.saved import NOW, Saved, ask, change, codes, notes, offers, outcome, reported

CPU = m.resource("cpu", 80)
STABILIZED = m.condition("AbleToScale", True, "ScaleDownStabilized")
READY = m.condition("AbleToScale", True, "ReadyForNewScale")
LIMITED = m.condition("ScalingLimited", True, "ScaleDownLimit")
IDLE = [reported("cpu", 5)]


def seconds_left(report):
    return (report.ends_at - NOW) / timedelta(seconds=1)


def test_the_default_window_ends_within_five_minutes_and_needs_no_fix():
    report = Saved(8, CPU).status(STABILIZED, metrics=IDLE).ask()
    assert (outcome(report), seconds_left(report), offers(report)) == (("waiting", "hpa.stabilizing"), 300, [])
    assert report.headline.startswith("shop/web will go from 8 to 2 replicas by about 12:05 UTC")


def test_a_long_window_may_be_shortened():
    report = Saved(8, CPU, down={"stabilizationWindowSeconds": 3600}).status(STABILIZED, metrics=IDLE).ask()
    assert seconds_left(report) == 3600
    assert change(report.fixes[0])[1] == "spec.behavior.scaleDown.stabilizationWindowSeconds: 3600 → 300"


@pytest.mark.parametrize(("select", "steps"), [("Max", [7, 4, 2]), ("Min", [7, 5, 3, 2])])
def test_select_policy_picks_the_larger_or_the_smaller_step(select, steps):
    down = {"selectPolicy": select, "policies": [m.policy("Pods", 3, 600), m.policy("Percent", 25, 600)]}
    report = Saved(10, CPU, down=down).status(READY, LIMITED, metrics=IDLE, rescaled=100).ask()
    assert (outcome(report), report.findings[0].facts["steps"]) == (("waiting", "hpa.rate-limited"), steps)
    assert seconds_left(report) == 500 + 600 * (len(steps) - 1)


def test_small_steps_end_where_the_tolerance_catches_them():
    saved = Saved(30, m.external("jobs", m.average("1")), maximum=40, down={"policies": [m.policy("Pods", 1, 60)]})
    report = saved.external("jobs", 20).ask()
    assert (report.forecast_replicas, report.settles_at) == (20, 22)


def test_disabled_scale_down_is_a_note_where_it_holds_nothing():
    down = {"selectPolicy": "Disabled"}
    assert outcome(Saved(8, CPU, down=down).ask()) == ("held", "hpa.scale-down-disabled")
    for saved in (Saved(2, CPU, down=down), Saved(8, CPU, cpu=82, down=down)):
        assert (saved.ask().verdict, notes(saved.ask())) == ("fine", ["hpa.scale-down-disabled"])


def test_a_load_that_fell_after_the_controllers_last_pass_is_no_disagreement():
    assert codes(Saved(8, CPU).status(READY, metrics=[reported("cpu", 80)]).ask()) == ["hpa.stabilizing"]


def test_a_controller_that_keeps_the_count_on_the_same_figures_disagrees():
    saved = Saved(10, CPU, cpu=68).status(READY, metrics=[reported("cpu", 68)])
    assert outcome(saved.ask()) == ("held", "hpa.disagrees")
    assert "tolerance of 0.15 or more" in saved.ask().findings[0].summary
    assert outcome(ask([saved.hpa])) == ("unknown", "hpa.disagrees")


def test_a_controller_that_cannot_write_the_scale_is_quoted():
    refused = m.condition("AbleToScale", False, "FailedUpdateScale", "admission webhook denied the request")
    report = Saved(8, CPU).status(refused, metrics=IDLE).ask()
    assert outcome(report) == ("held", "hpa.disagrees")
    assert "admission webhook denied" in report.findings[0].summary


def test_right_after_a_rescale_the_hpa_alone_shows_the_new_count():
    saved = Saved(8, CPU).status(m.condition("AbleToScale", True, "SucceededRescale"), metrics=[reported("cpu", 20)])
    saved.hpa["status"]["desiredReplicas"] = 2
    assert ask([saved.hpa]).verdict == "fine"
    assert ask([saved.hpa]).forecast_replicas == 2


def test_a_count_above_the_maximum_is_held_if_the_controller_cannot_write():
    report = Saved(12, CPU).status(m.condition("AbleToScale", False, "FailedUpdateScale", "webhook says no")).ask()
    assert (report.verdict, "webhook says no" in report.findings[0].summary) == ("held", True)

"""What a group's activities and boot logs do, and don't, show."""

from itertools import pairwise

import pytest

from playbooks.views.launch.boot_log import BootLog
from playbooks.views.launch.errors import at_fault
from tests.saved import NOW, ago, codes, notes, offers, outcome
from tests.saved_groups import SavedGroup

GONE = "an EC2 health check indicating it has been terminated or stopped"


@pytest.mark.parametrize(
    ("error", "fault"),
    [
        ("One or more target groups not found. Validating load balancer configuration failed.", "target-group"),
        (
            "Access denied when attempting to assume role arn:aws:iam::1:role/x. Validating load balancer failed.",
            "service-role",
        ),
        ("Authentication Failure. Launching EC2 instance failed.", "authentication"),
        ("Your request for accessing resources in this region is being validated", "account"),
        ("The security group 'sg-1' does not exist", "template"),
        ("Something that AWS has never said before", "unknown"),
    ],
)
def test_the_launch_template_is_blamed_only_for_what_is_in_it(error, fault):
    assert at_fault(error) == fault


@pytest.mark.parametrize(("count", "verdict"), [(2, "fine"), (3, "held")])
def test_instances_that_were_reclaimed_failed_no_health_check(count, verdict):
    saved = SavedGroup(2, minimum=2)
    for at in range(count):
        saved.launch(1500 - 400 * at, ended=(300, GONE))
    report = saved.ask()
    assert (report.verdict, {*codes(report), *notes(report)} - {"asg.at-min"}) == (verdict, {"launch.ended-outside"})


def test_a_failed_unit_stops_only_a_bottlerocket_boot_that_never_finishes():
    failed = "[   9.1] sundog[1]: no such setting\n[\x1b[0;1;31mFAILED\x1b[0m] Failed to start Generators\n"
    stopped, finished = BootLog.parse(failed), BootLog.parse(f"{failed}[  OK  ] Reached target Multi-User System.")
    assert (stopped.error, finished.error, finished.finished_at) == ("no such setting", "", 9.1)
    assert BootLog.parse(failed.replace("sundog", "cloud-init")).error == ""


@pytest.mark.parametrize(("status", "took", "left"), [("WaitingForInstanceWarmup", 0, 200), ("Successful", 630, None)])
def test_a_warm_up_is_counted_once(status, took, left):
    saved = SavedGroup(4, DefaultInstanceWarmup=600).tracking()
    age = 400 if left else 700
    times = {"StartTime": ago(age), "EndTime": ago(age - took) if took else None}
    saved.record("Activities", Description="Launching a new EC2 instance: i-0bbbbbbbb", StatusCode=status, **times)
    wait = saved.ask().findings[0]
    assert ((wait.ends_at - NOW).total_seconds() if wait.facts["cause"] == "warmup" else None) == left


def resized(*sizes, every):
    saved = SavedGroup(sizes[-1])
    for at, (before, after) in enumerate(pairwise(sizes)):
        age = every * (len(sizes) - at - 1)
        cause = f"At {ago(age)} a user request explicitly set group desired capacity"
        cause += f" changing the desired capacity from {before} to {after}."
        saved.activity("Setting the size", age, cause=cause)
    return saved.ask()


def test_a_group_that_something_else_resizes_is_not_said_to_have_nothing_that_lowers_it():
    assert outcome(resized(3, 6, 3, 6, 3, 6, 3, every=300)) == ("held", "asg.resized-outside")
    assert outcome(resized(3, 6, 4, 7, 5, every=7200)) == ("unknown", "asg.resized-outside")
    assert outcome(resized(6, 4, every=7200)) == ("held", "asg.no-scale-in-policy")


def test_no_instance_is_abandoned_for_a_replacement_that_the_hook_would_reject_too():
    saved = SavedGroup(2, desired=3, minimum=3).hook()
    for age in (9000, 5000):
        saved.activity(
            f"Launching a new EC2 instance: i-0{age}0000", age, "Cancelled", message="Lifecycle Action was abandoned"
        )
    saved.launch(1500, "Pending:Wait")
    assert (codes(saved.ask())[0], offers(saved.ask())) == ("asg.launch-hook", [])

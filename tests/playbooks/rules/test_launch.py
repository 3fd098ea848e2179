import pytest

from tests.saved import ago, change, codes, notes, offers, outcome
from tests.saved_groups import DAY, SCRIPT_FAILS, SavedGroup, boot_log, finished_after

ELB = {"HealthCheckType": "ELB", "HealthCheckGracePeriod": 300}
KILLED = (350, "an ELB system health check failure")
PROGRESS = boot_log((100, "+ dnf install -y dkms"), (310, "pulling image 2 of 4"))
CRASH_LOOP = boot_log(
    *((300 + n, "app.service: Scheduled restart job, restart counter is at 4.") for n in range(2)),
    (330, "Started app.service"),
)
FIVE_MINUTES = ["--max-node-provision-time=5m"]


def kill_loop(console, **group):
    saved = SavedGroup(desired=1, minimum=1, **ELB, **group)
    for age in (760, 410):
        saved.launch(age, console=console, ended=KILLED)
    saved.current = saved.launch(60)
    return saved


@pytest.mark.parametrize(
    ("console", "code"),
    [
        (PROGRESS, "launch.grace-period"),
        (None, "launch.unhealthy"),
        (SCRIPT_FAILS, "launch.unhealthy"),
        (finished_after(40), "launch.unhealthy"),
        (CRASH_LOOP, "launch.unhealthy"),
        (boot_log((15, "+ mount /data")), "launch.unhealthy"),
        (boot_log((330, "Waiting for the database, attempt 31")), "launch.unhealthy"),
    ],
)
def test_grace_is_blamed_only_for_a_boot_that_was_getting_on(console, code):
    report = kill_loop(console).ask()
    assert (outcome(report), bool(offers(report))) == (("held", code), code == "launch.grace-period")


def test_a_slower_node_that_came_up_sizes_the_grace_period_unless_the_boots_had_finished():
    def with_a_slow_node(console):
        saved = kill_loop(console, flags=[])
        saved.launch(DAY, ready_after=540)
        saved.group["DesiredCapacity"] = 2
        return saved.ask()

    fix = with_a_slow_node(None).fixes[0]
    assert (change(fix)[1], "guess" in fix.effect.text) == ("HealthCheckGracePeriod: 300 → 840", False)
    assert offers(with_a_slow_node(finished_after(30))) == []


def test_the_newest_instance_of_a_kill_loop_gets_the_loops_answer():
    saved = kill_loop(PROGRESS)
    assert codes(saved.ask(saved.current)) == ["launch.grace-period"]


def test_kills_are_history_once_an_instance_outlives_them():
    saved = SavedGroup(desired=1, minimum=1, **ELB)
    saved.launch(1100, console=PROGRESS, ended=KILLED)
    saved.launch(700)
    assert outcome(saved.ask()) == ("fine", "asg.at-min")


@pytest.mark.parametrize(
    ("error", "code"),
    [
        ("Max spot instance count exceeded.", "launch.quota"),
        ("We currently do not have sufficient p4d.24xlarge capacity in the Availability Zone", "launch.no-capacity"),
        ("The key pair 'deploy' does not exist.", "launch.rejected"),
        ("InsufficientFreeAddressesInSubnet - subnet-1 has no free addresses", "launch.rejected"),
    ],
)
def test_a_failed_launch_is_sorted_and_quoted_until_a_healthy_one_follows(error, code):
    saved = SavedGroup(desired=1, minimum=1).activity("Launching a new EC2 instance.", 600, "Failed", message=error)
    assert (codes(saved.ask()), error in saved.ask().findings[0].summary) == ([code], True)
    saved.launch(300)
    assert outcome(saved.ask()) == ("fine", "asg.at-min")


def test_an_instance_that_stays_pending_is_held():
    for age, verdict in ((60, "waiting"), (5000, "held")):
        saved = SavedGroup(desired=1).hook()
        saved.launch(age, "Pending")
        assert outcome(saved.ask()) == (verdict, "launch.in-progress")


@pytest.mark.parametrize(("console", "code"), [(PROGRESS, "launch.timeout"), (SCRIPT_FAILS, "launch.unregistered")])
def test_a_launch_that_the_autoscaler_removed_is_told_from_its_console_alone(console, code):
    saved = SavedGroup(flags=FIVE_MINUTES)
    saved.launch(900, console=console, ended=(330, "a user request"))
    assert outcome(saved.ask())[:2] == ("held", code)


def test_a_short_lived_node_that_was_scaled_down_is_no_failure():
    saved = SavedGroup(flags=[])
    saved.launch(2000, console=finished_after(40), ended=(960, "a user request"))
    assert outcome(saved.ask()) == ("fine", "asg.at-min")


def test_a_launch_ended_before_any_timer_points_at_the_caller():
    saved = SavedGroup(flags=[])
    saved.launch(600, console=PROGRESS, ended=(320, "a user request"))
    report = saved.ask()
    assert (notes(report), "caller's own timeout" in report.notes[0].summary) == (["launch.no-timer-fired"], True)


def test_without_the_autoscalers_flags_its_log_gives_the_timer():
    saved = SavedGroup(desired=1, flags=FIVE_MINUTES).without("Deployment")
    saved.launch(540, ready_after=480)
    report = saved.logs("Scale-up timed out for node group workers after 5m2.3s", 238).ask()
    assert (codes(report)[0], report.findings[0].facts["allowed"], offers(report)) == ("launch.timeout", 300, [])
    assert "--max-node-provision-time=12m" in report.findings[0].advice[-1]


def test_a_node_that_recovered_is_not_taken_for_a_slow_boot():
    saved = SavedGroup(desired=1, minimum=1, flags=[])
    saved.launch(1900, ready_after=1700, node={"created": ago(1800)})
    assert "launch.timeout" not in codes(saved.ask())


def test_an_instance_that_never_joined_stays_a_finding_and_extra_grace_is_called_out():
    saved = SavedGroup(desired=1, minimum=1, flags=[], HealthCheckGracePeriod=900)
    saved.launch(2 * DAY, console=SCRIPT_FAILS)
    report = saved.ask()
    assert (codes(report), notes(report), offers(report)) == (["launch.unregistered"], ["advice.no-effect"], [])
    assert "journalctl" in report.findings[0].commands[-1]


@pytest.mark.parametrize(("version", "flag"), [("1.28.2", "--ignore-taint"), ("1.29.0", "--startup-taint")])
def test_the_start_up_taint_flag_is_one_that_the_running_version_has(version, flag):
    saved = SavedGroup(desired=1, flags=[], version=version)
    saved.launch(100, ready_after=60, node={"taints": [{"key": "ebs.csi.aws.com/agent-not-ready"}]})
    assert saved.ask().fixes[0].summary == f"Set {flag}=ebs.csi.aws.com/agent-not-ready"


def test_no_flag_is_set_where_the_version_cannot_be_told():
    saved = SavedGroup(desired=1, flags=[], version="-custom")
    saved.launch(100, ready_after=60, node={"taints": [{"key": "ebs.csi.aws.com/agent-not-ready"}]})
    assert (offers(saved.ask()), "gives no version" in saved.ask().findings[0].advice[0]) == ([], True)

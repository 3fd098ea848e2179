"""Plans against the AWS stand-in, through real boto3 and real Redis."""

import pytest

from bot.commands.targets import Target
from bot.errors import BadInput
from bot.settings import ClusterSettings
from bot.sources.aws import writer
from bot.sources.connection import Cluster
from bot.store.records import State, StepState
from bot.store.store import Store
from playbooks.model import kinds
from tests import manifests as m
from tests.lab.bot_process import APPROVER, LAB_CLUSTER
from tests.lab.incidents import health_check_kills_slow_boots, hook_holds_scale_in, running_autoscaler, slow_boot
from tests.lab.processes import wait_for
from tests.office import Crash, Office
from tests.saved import offers

NAME = "orders-worker"


@pytest.fixture
def office(aws, redis_server):
    return Office(Cluster(ClusterSettings(**LAB_CLUSTER)), Store(redis_server.url), Target(NAME, kinds.GROUP))


def crash():
    raise Crash


def written(aws):
    return [name for name, _ in aws.writes]


def played_out(office, aws, plan):
    """Until the plan is final, with AWS's clock running beside ours."""
    for _ in range(20):
        if (plan := office.look(plan, seconds=10)).state not in (State.APPROVED, State.WATCHING):
            break
        aws.advance(40)
    return plan


def test_a_hook_that_timed_out_between_proposal_and_approval_gets_no_call(aws, office):
    group, stuck = hook_holds_scale_in(aws, desired=4)
    plan = office.propose("asg.terminate")
    aws.advance(2400)
    plan = office.look(office.desk.decide(plan.id, APPROVER, "2.0", approve=True))
    assert (plan.state, written(aws)) == (State.STALE, [])
    assert "no longer in Pending:Wait" in plan.outcome
    assert list(group.states().values()).count("Pending:Wait") == 2  # the replacements weren't approved
    assert not set(stuck) & set(group.states())


def test_an_instance_that_moved_on_is_skipped_and_the_rest_go(aws, office):
    group, stuck = hook_holds_scale_in(aws, desired=4)
    plan = office.approved("asg.terminate")
    group.answer(stuck[0], "await-config", "CONTINUE")
    aws.advance(10)
    plan = played_out(office, aws, plan)
    assert plan.state is State.VERIFIED
    assert f"Skipped {stuck[0]}: it is now InService." in plan.outcome
    assert (group.fields["DesiredCapacity"], list(group.states().values())) == (3, ["InService"] * 3)


def test_each_instance_is_read_again_just_before_its_own_call(aws, office):
    group, stuck = hook_holds_scale_in(aws)
    aws.after("CompleteLifecycleAction", lambda: group.answer(max(stuck), "await-config", "CONTINUE"))
    plan = office.look(office.approved("asg.abandon"))
    assert [entry.state for entry in plan.journal] == [StepState.APPLIED, StepState.SKIPPED]
    assert written(aws) == ["CompleteLifecycleAction"]


def test_a_replica_that_is_stopping_leaves_the_next_step_to_another(aws, office):
    hook_holds_scale_in(aws)
    aws.after("CompleteLifecycleAction", office.lifecycle.stopping.set)
    plan = office.look(office.approved("asg.abandon"))
    assert [entry.state for entry in plan.journal] == [StepState.APPLIED, StepState.PENDING]
    plan = played_out(Office(office.cluster, office.store, office.target), aws, plan)
    assert (plan.state, written(aws)) == (State.VERIFIED, ["CompleteLifecycleAction"] * 2)


def test_no_active_lifecycle_action_is_a_skip_not_a_failure(aws, office):
    hook_holds_scale_in(aws)
    aws.fail("CompleteLifecycleAction", "ValidationError", "No active Lifecycle Action found with instance ID", times=2)
    plan = office.look(office.approved("asg.abandon"))
    assert plan.state is State.STALE
    assert plan.outcome.count("doesn't wait on await-config") == 2


def test_abandoning_stops_once_it_would_bring_a_replacement(aws, office):
    group, _ = hook_holds_scale_in(aws)
    plan = office.approved("asg.abandon")
    group.set_desired(4)
    plan = office.look(plan)
    assert (plan.outcome, written(aws)) == ("Nothing was written: abandoning would now launch 2 replacements.", [])


def test_a_decrement_is_dropped_once_someone_else_has_lowered_the_capacity(aws, office):
    group, _ = hook_holds_scale_in(aws, desired=4)
    plan = office.approved("asg.terminate")
    group.set_desired(3)
    played_out(office, aws, plan)
    aws.advance(7200)
    assert group.fields["DesiredCapacity"] >= 2
    assert set(group.launched[:2]) <= set(group.states())


@pytest.mark.parametrize("desired", [3, 4])
@pytest.mark.parametrize("outcome", ["at-once", "after-hook"])
def test_terminating_with_a_decrement_ends_only_the_stuck_however_aws_takes_it(aws, office, outcome, desired):
    aws.terminate_while_waiting = outcome
    group, _ = hook_holds_scale_in(aws, desired=desired)
    assert "replacement" in office.ask().fixes[0].effect.text
    plan = played_out(office, aws, office.approved("asg.terminate"))
    aws.advance(7200)
    assert plan.state is State.VERIFIED
    assert (list(group.states()), len(group.launched)) == (group.launched[:2], 4)


def test_a_refused_terminate_is_never_followed_by_a_lower_desired_capacity(aws, office):
    aws.terminate_while_waiting = "refused"
    group, _ = hook_holds_scale_in(aws, desired=4)
    assert offers(office.ask()) == ["asg.terminate", "asg.abandon"]
    plan = office.look(office.approved("asg.terminate"))
    assert (plan.state, written(aws)) == (State.FAILED, ["TerminateInstanceInAutoScalingGroup"])
    assert "wasn't lowered instead" in plan.outcome
    assert group.fields["DesiredCapacity"] == 4


@pytest.mark.parametrize("picks", [False, True, "healthy-first"])
def test_desired_capacity_is_lowered_where_only_waiting_instances_can_be_picked(aws, office, picks):
    group, _ = hook_holds_scale_in(aws, desired=4)
    aws.scale_in_picks_waiting = picks
    group.protect(*group.launched[:2])
    assert office.look(office.approved("asg.set-capacity")).state is State.WATCHING
    aws.advance(7200)
    assert (list(group.states()), len(group.launched)) == (group.launched[:2], 4)


def test_a_lost_reply_is_settled_from_the_group_and_never_sent_again(aws, office):
    group, stuck = hook_holds_scale_in(aws, desired=4)
    aws.lose_reply("TerminateInstanceInAutoScalingGroup")
    plan = played_out(office, aws, office.approved("asg.terminate"))
    assert plan.state is State.VERIFIED
    assert [sent["InstanceId"] for name, sent in aws.writes if name.startswith("Terminate")] == sorted(stuck)
    assert group.fields["DesiredCapacity"] == 2


def test_a_server_error_on_a_decrement_is_not_retried_by_us_or_the_sdk(aws, office):
    hook_holds_scale_in(aws, desired=4)
    aws.fail("TerminateInstanceInAutoScalingGroup", "InternalFailure", "Oops", status=500)
    plan = played_out(office, aws, office.approved("asg.terminate"))
    assert (plan.state, written(aws)) == (State.FAILED, ["TerminateInstanceInAutoScalingGroup"])
    assert "check it by hand" in plan.outcome


def test_a_throttled_write_waits_and_is_checked_again_first(aws, office):
    group, _ = hook_holds_scale_in(aws)
    aws.throttle("CompleteLifecycleAction", 1)
    plan = office.look(office.approved("asg.abandon"))
    assert (plan.state, len(aws.writes)) == (State.APPROVED, 1)
    group.set_desired(4)
    assert (office.look(plan).state, len(aws.writes)) == (State.STALE, 1)


def test_after_a_crash_at_the_call_the_plan_finishes_without_repeating_it(aws, office, monkeypatch):
    group, _ = hook_holds_scale_in(aws)
    plan, send = office.approved("asg.abandon"), writer.send
    with monkeypatch.context() as patched, pytest.raises(Crash):
        patched.setattr(writer, "send", lambda *arguments: (send(*arguments), crash()))
        office.look(plan)
    assert played_out(office, aws, plan).state is State.VERIFIED
    assert (len(aws.writes), len(group.states())) == (2, 2)


def test_a_denied_write_names_the_iam_action(aws, office):
    hook_holds_scale_in(aws)
    aws.deny("autoscaling:CompleteLifecycleAction")
    outcome = office.look(office.approved("asg.abandon")).outcome
    assert all(each in outcome for each in ("autoscaling:CompleteLifecycleAction", "scalewhy=writable"))


def test_a_console_that_the_card_promised_to_save_must_be_saved(aws, office):
    hook_holds_scale_in(aws)
    promised = office.approved("asg.abandon")
    aws.deny("ec2:GetConsoleOutput")
    assert "can't be saved" in office.look(promised).outcome
    assert written(aws) == []
    told = office.approved("asg.abandon")
    assert "can't be saved (denied: needs the IAM action ec2:GetConsoleOutput)" in told.fix.risk
    assert office.look(told).state is State.WATCHING


def test_a_teardown_is_released_from_its_termination_hook(aws, office):
    group = aws.add_group(NAME, desired=2)
    group.add_hook("drain", "terminate")
    group.add_hook("ship-logs", "terminate")
    group.delete()
    aws.advance(60)
    group.answer(group.launched[0], "drain", "CONTINUE")
    assert "force_delete" in office.ask().findings[0].advice[0]
    plan = played_out(office, aws, office.approved("asg.continue"))
    assert (plan.state, group.states()) == (State.VERIFIED, {})


@pytest.mark.parametrize("kind", ["asg.clear-protection", "asg.resume-process"])
def test_lifting_what_holds_a_scale_in_lets_it_finish(aws, office, kind):
    group = aws.add_group(NAME, desired=3)
    group.protect(*group.launched) if kind == "asg.clear-protection" else group.suspend("Terminate")
    group.set_desired(1)
    plan = played_out(office, aws, office.approved(kind))
    aws.advance(60)
    assert (plan.state, plan.fix.is_reversible, len(group.states())) == (State.VERIFIED, False, 1)


@pytest.mark.parametrize(("reverts", "state"), [(False, State.VERIFIED), (True, State.REVERTED)])
def test_a_direct_edit_of_a_managed_group_is_watched_for_eks_reverting_it(aws, office, reverts, state):
    aws.eks_reverts_edits = reverts
    health_check_kills_slow_boots(aws, NAME).manage_with_eks("lab", "gpu")
    plan = played_out(office, aws, office.approved("asg.set-grace-period"))
    assert "EKS may revert" in plan.fix.reverted_by
    assert plan.state is state


@pytest.mark.parametrize("reaches_running", [False, True])
def test_more_grace_ends_the_killing_whether_or_not_it_reaches_the_booting_instance(aws, office, reaches_running):
    aws.grace_change_reaches_running = reaches_running
    group = health_check_kills_slow_boots(aws, NAME)
    before = len(group.launched)
    assert office.look(office.approved("asg.set-grace-period")).state is State.UNEXERCISED
    aws.advance(7200)
    assert len(group.launched) == before + (not reaches_running)


def test_a_setting_that_moved_after_the_card_is_not_overwritten(aws, office):
    group = health_check_kills_slow_boots(aws, NAME)
    plan = office.approved("asg.set-grace-period")
    group.fields["HealthCheckGracePeriod"] = 400
    assert "HealthCheckGracePeriod: 400 → 720" in office.look(plan).outcome
    assert written(aws) == []


def test_a_decrement_never_goes_below_what_the_card_said(aws, office):
    aws.rewind(1500)
    group = aws.add_group(NAME)
    group.add_hook("config", "launch")
    group.set_desired(3)
    aws.advance(1500)
    plan = office.approved("asg.terminate")
    aws.after("TerminateInstanceInAutoScalingGroup", lambda: group.set_desired(1))
    assert played_out(office, aws, plan).state is State.FAILED
    assert group.fields["DesiredCapacity"] == 1


@pytest.mark.parametrize(("kind", "desired"), [("asg.continue", 2), ("asg.terminate", 6)])
def test_a_call_on_an_instance_is_dropped_once_the_group_was_resized_against_it(aws, office, kind, desired):
    group, _ = hook_holds_scale_in(aws, desired=4)
    group.console = slow_boot
    plan = office.approved(kind)
    group.set_desired(desired)
    assert f"went from 4 to {desired}" in office.look(plan).outcome
    assert written(aws) == []


@pytest.mark.parametrize("desired", [0, 3])
def test_protection_is_cleared_only_for_the_size_on_the_card(aws, office, desired):
    group = aws.add_group(NAME, desired=3)
    group.protect(*group.launched)
    group.set_desired(2)
    plan = office.approved("asg.clear-protection")
    group.set_desired(desired)
    assert (office.look(plan).state, written(aws)) == (State.STALE, [])


def test_no_more_replacements_launch_than_the_card_announced(aws, office):
    group, _ = hook_holds_scale_in(aws, desired=3)
    plan = office.approved("asg.abandon")
    assert [step.may_be_replaced for step in plan.fix.steps] == [False, True]
    aws.after("GetConsoleOutput", lambda: group.set_desired(4))
    assert (office.look(plan).state, written(aws)) == (State.STALE, [])


def test_instances_whose_tags_cannot_be_read_may_be_nodes(aws, office):
    hook_holds_scale_in(aws)
    aws.deny("ec2:DescribeInstances")
    report = office.ask()
    assert (offers(report), "ec2:DescribeInstances" in report.findings[0].advice[0]) == ([], True)


def test_an_old_activity_does_not_settle_a_lost_terminate(aws, office):
    aws.rewind(3600)
    group = aws.add_group(
        NAME, desired=1, InstanceLifecyclePolicy={"RetentionTriggers": {"TerminateHookAbandon": "retain"}}
    )
    group.add_hook("drain", "terminate", timeout=60)
    group.set_desired(0)
    aws.advance(3600)
    aws.fail("TerminateInstanceInAutoScalingGroup", "InternalFailure", "Oops", status=500)
    assert "check it by hand" in played_out(office, aws, office.approved("asg.terminate")).outcome


class TestWithACluster:
    @pytest.fixture
    def office(self, aws, cluster, redis_server):
        return Office(cluster, Store(redis_server.url), Target(NAME, kinds.GROUP))

    def test_a_pod_that_lands_after_the_approval_saves_its_instance(self, aws, office, plane, namespace):
        _, stuck = hook_holds_scale_in(aws, tags=m.discovery_tags("lab"))
        with plane.holding(m.node("waiting", stuck[0], taints=[{"key": "apart", "effect": "NoSchedule"}])):
            plan = office.approved("asg.abandon")
            plane.apply(m.pod("checkout-1", namespace, "waiting"))
            assert f"{stuck[0]} runs {namespace}/checkout-1" in office.look(plan).outcome
            assert written(aws) == []
            named = {fix.kind: {step.ref.name for step in fix.steps} for fix in office.ask().fixes}
            assert named == {"asg.continue": {stuck[0]}, "asg.abandon": {stuck[1]}}

    def test_nothing_is_ended_while_the_cluster_cannot_be_read(self, aws, office, plane, monkeypatch):
        hook_holds_scale_in(aws, tags=m.discovery_tags("lab"))
        plan = office.approved("asg.abandon")
        monkeypatch.setenv("KUBECONFIG", str(plane.kubeconfig_allowing([])))
        office.clusters["lab"] = Cluster(office.cluster.settings)
        assert "needs the permission to list nodes" in office.look(plan).outcome
        assert written(aws) == []
        with pytest.raises(BadInput, match="may be running pods"):
            office.desk.propose(plan.fix.request, APPROVER, "C1", "1.0")

    def test_another_clusters_group_is_not_taken_for_empty(self, aws, office):
        hook_holds_scale_in(aws, tags=m.discovery_tags("prod"))
        report = office.ask()
        assert offers(report) == []
        assert "tagged for prod" in report.findings[0].advice[0]

    def test_a_managed_groups_maximum_is_raised_through_eks(self, aws, office, plane, namespace):
        group = aws.add_group(NAME, maximum=1, desired=1, tags=m.discovery_tags("lab"))
        group.manage_with_eks("lab", "web", labels={"pool": "web"})
        pod = m.pod("late", namespace, requests={"cpu": "3"}, nodeSelector={"pool": "web"})
        with plane.holding(m.node("full", group.launched[0], {"pool": "web"})), running_autoscaler(plane):
            plane.apply(m.pod("early", namespace, "full", {"cpu": "3"}), pod)
            office.target = Target("late", "Pod", namespace)
            plan = played_out(office, aws, office.approved("asg.set-capacity"))
        assert (plan.state, written(aws), group.fields["MaxSize"]) == (State.VERIFIED, ["UpdateNodegroupConfig"], 2)
        assert "scaling_config.max_size = 2" in plan.fix.reverted_by

    def test_a_tag_lets_the_autoscaler_see_an_empty_groups_label(self, aws, office, plane, namespace):
        aws.add_group(NAME, tags=m.discovery_tags("lab") | {"pool": "batch"})
        with running_autoscaler(plane):
            plane.apply(m.pod("job", namespace, nodeSelector={"pool": "batch"}))
            office.target = Target("job", "Pod", namespace)
            assert office.look(office.approved("asg.tag")).state is State.UNEXERCISED
            assert "is new and fits orders-worker" in office.ask().headline

    def test_the_provision_time_moves_with_the_grace_period_even_across_a_crash(self, aws, office, plane, monkeypatch):
        group = health_check_kills_slow_boots(aws, NAME, tags=m.discovery_tags("lab"))
        with running_autoscaler(plane, "--max-node-provision-time", "10m") as autoscaler:
            plan, send = office.approved("asg.set-grace-period"), writer.send
            with monkeypatch.context() as patched, pytest.raises(Crash):
                patched.setattr(writer, "send", lambda *arguments: (send(*arguments), crash()))
                office.look(plan)
            wait_for(lambda: office.look(plan).state is State.VERIFIED)
            command = plane.get(autoscaler)["spec"]["template"]["spec"]["containers"][0]["command"]
        assert (group.fields["HealthCheckGracePeriod"], command[-2:]) == (720, ["--max-node-provision-time", "12m"])

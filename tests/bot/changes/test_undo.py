"""Undo and reversion, on the real API server and the AWS stand-in."""

import pytest
from msgspec.structs import replace

from bot.changes.checks import check_plan
from bot.commands.targets import Target
from bot.errors import BadInput
from bot.sources.connection import Cluster
from bot.store.records import State
from bot.store.store import Store
from playbooks.fixes.kinds.asg_resume_process import ResumeProcess
from playbooks.fixes.kinds.asg_set_capacity import SetCapacity
from playbooks.fixes.kinds.asg_tag import TagGroup
from playbooks.fixes.kinds.asg_timers import SetTimer
from playbooks.fixes.kinds.hpa_set_behavior import SetWindow
from playbooks.fixes.kinds.node_label import LabelNodes
from playbooks.fixes.kinds.workload_scale import Scale
from playbooks.fixes.kinds.workload_set_grace_period import SetGracePeriod
from playbooks.model import kinds
from playbooks.model.fix import FixRequest
from playbooks.model.kinds import Ref
from playbooks.views.group.view import GroupView
from tests import manifests as m
from tests.lab.bot_process import APPROVER, ASKER
from tests.lab.incidents import settle, three_replicas_for_days
from tests.lab.processes import wait_for
from tests.office import Office

GROUP = Ref("lab", kinds.GROUP, "", "workers")
LABEL_TAG = "k8s.io/cluster-autoscaler/node-template/label/pool"


@pytest.fixture
def office(cluster, redis_server, namespace):
    return Office(cluster, Store(redis_server.url), Target("checkout", namespace=namespace))


@pytest.fixture
def hpa(plane, namespace):
    return three_replicas_for_days(plane, namespace)[1]


def applied(office, target, edit):
    plan = office.desk.propose(FixRequest(target, edit), ASKER, "C1", "1.0")
    return office.look(office.desk.decide(plan.id, APPROVER, "2.0", approve=True))


@pytest.mark.parametrize("fix", ["hpa.set-target", "hpa.remove-metric", SetWindow(1)], ids=str)
def test_undo_restores_the_hpa_exactly(plane, namespace, office, hpa, fix):
    before, ref = plane.get(hpa)["spec"], Ref("lab", kinds.HPA.name, namespace, "checkout")
    plan = office.look(office.approved(fix)) if isinstance(fix, str) else applied(office, ref, fix)
    assert plane.get(hpa)["spec"] != before
    assert office.look(office.undoing(plan)).state is State.UNEXERCISED
    assert plane.get(hpa)["spec"] == before
    ended = office.look(plan, minutes=1)
    assert "A later approval" in ended.outcome if plan.state is State.WATCHING else ended.state is plan.state


def test_undo_never_overwrites_a_later_edit(plane, namespace, office, hpa):
    plan = office.look(office.approved("hpa.remove-metric"))
    undoing = office.undoing(plan)
    plane.patch(hpa, {"spec": {"metrics": [m.resource("cpu", 55)]}})
    assert "has been changed meanwhile" in office.look(undoing).outcome
    with pytest.raises(BadInput, match="has been changed meanwhile"):
        office.undoing(plan)
    assert len(plane.writes_by_scalewhy(namespace)) == 1


def test_undo_of_a_template_and_a_label(plane, namespace, office):
    web, ref, node = (
        m.workload("web", namespace, 2),
        Ref("lab", "Deployment", namespace, "web"),
        m.node("spare", labels={"pool": "spare"}),
    )
    plane.apply(web)
    settle(plane, web)
    plan = applied(office, ref, SetGracePeriod(5))
    plane.patch(web, {"spec": {"template": {"spec": {"nodeSelector": {"pool": "none"}}}}})
    wait_for(lambda: (found := plane.get(web))["status"]["observedGeneration"] == found["metadata"]["generation"])
    with pytest.raises(BadInput, match="a rollout is under way"):
        office.undoing(plan)
    with plane.holding(node):
        plan = applied(office, Ref("lab", "Node", "", "spare"), LabelNodes("tier", (("spare", "burst"),)))
        plane.patch(node, {"metadata": {"labels": {"owner": "payments"}}})
        office.look(office.undoing(plan))
        assert [key in plane.get(node)["metadata"]["labels"] for key in ("tier", "owner")] == [False, True]


@pytest.mark.parametrize(
    "edit",
    [
        SetTimer("grace", 900),
        SetTimer("warmup", 600),
        SetTimer("hook", 7000, hook="config"),
        SetCapacity("maximum", 50),
        ResumeProcess("Launch"),
        TagGroup(((LABEL_TAG, "gpu"),)),
        TagGroup(((f"{LABEL_TAG}-size", "large"),)),
    ],
    ids=str,
)
def test_undo_restores_a_groups_settings(aws, office, edit):
    suspended = [{"ProcessName": "Launch", "SuspensionReason": "User suspended"}]
    group = aws.add_group("workers", tags={LABEL_TAG: "cpu"}, SuspendedProcesses=suspended)
    group.add_hook("config", "launch")

    def settings():
        return GroupView.named(office.cluster.world(), "workers").settings("Hooks")

    before, plan = settings(), applied(office, GROUP, edit)
    assert settings() != before
    assert office.look(office.look(office.undoing(plan))).state is State.VERIFIED
    assert settings() == before


def test_a_groups_undo_is_refused_after_a_later_edit_or_where_it_would_end_instances(aws, office):
    group = aws.add_group("workers", MaxSize=2)
    grace, maximum = (applied(office, GROUP, each) for each in (SetTimer("grace", 900), SetCapacity("maximum", 5)))
    group.fields["HealthCheckGracePeriod"] = 1000
    group.set_desired(4)
    for plan, words in ((grace, "changed since, to 1000"), (maximum, "would end instances")):
        with pytest.raises(BadInput, match=words):
            office.undoing(plan)


def test_a_change_that_something_takes_back_is_reported(plane, namespace, office, hpa):
    plan = applied(office, Ref("lab", kinds.HPA.name, namespace, "checkout"), SetWindow(1))
    assert office.look(plan, minutes=1).state is State.UNEXERCISED
    plane.patch(hpa, {"spec": {"behavior": None}})
    assert "has its old value again" in office.look(plan, minutes=2).outcome
    assert office.announced[-1] is State.REVERTED


def test_a_failed_look_for_a_reversion_is_logged(plane, namespace, aws, office, hpa, monkeypatch, caplog):
    aws.add_group("workers")
    of_group = office.look(applied(office, GROUP, SetTimer("warmup", 600)))
    of_hpa = applied(office, Ref("lab", kinds.HPA.name, namespace, "checkout"), SetWindow(1))
    aws.deny("autoscaling:DescribeAutoScalingGroups")
    monkeypatch.setenv("KUBECONFIG", str(plane.kubeconfig_allowing([])))
    office.clusters["lab"] = Cluster(office.cluster.settings)
    for plan in (of_group, of_hpa):
        assert office.look(plan, minutes=1).state is plan.state
        assert f"{plan.id}: can't tell whether its change was reverted: {plan.fix.steps[0].ref}" in caplog.text


def test_undo_of_a_start_from_zero_is_counted_and_verified(plane, namespace, office):
    web, ref = m.workload("web", namespace, 0), Ref("lab", "Deployment", namespace, "web")
    plane.apply(web, m.hpa(web, m.resource("cpu", 80), minimum=1))
    plan = applied(office, ref, Scale(1))
    office.configure(removal_cap={"pods": 0})
    with pytest.raises(BadInput, match="may remove 1 pod"):
        office.undoing(plan)
    office.configure()
    undoing = office.undoing(plan)
    assert (undoing.fix.effect.text, undoing.inverses) == ("It goes from 1 to 0 replicas.", ())
    wait_for(lambda: office.look(undoing).state is State.VERIFIED)


def test_undo_of_a_hooks_timeout_keeps_off_a_default_result_that_changed(aws, office):
    group = aws.add_group("workers")
    group.add_hook("config", "launch")
    plan = applied(office, GROUP, SetTimer("hook", 7000, hook="config"))
    group.hooks["config"]["DefaultResult"] = "CONTINUE"
    with pytest.raises(BadInput, match="default result of hook config has been changed"):
        office.undoing(plan)


def test_a_groups_call_after_an_interruption_is_checked_again(aws, office):
    group = aws.add_group("workers")
    fix = office.desk.propose(FixRequest(GROUP, SetTimer("grace", 900)), ASKER, "C1", "1.0").fix
    half_made = replace(fix, steps=fix.steps * 2)
    assert check_plan(office.cluster, half_made, fix.steps).objection == ""
    group.fields["HealthCheckGracePeriod"] = 1000
    assert "changed since, to 1000" in check_plan(office.cluster, half_made, fix.steps).objection

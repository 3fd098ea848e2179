"""Protection, the removal cap, turns and the audit trail, on real Redis."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import pytest

from bot.commands.questions import why
from bot.commands.targets import Target
from bot.errors import BadInput
from bot.store import store
from bot.store.records import State
from playbooks.fixes.kinds.asg_resume_process import ResumeProcess
from playbooks.fixes.kinds.workload_set_grace_period import SetGracePeriod
from playbooks.fixes.registry import removal_by
from playbooks.fixes.subjects import subjects_of
from playbooks.model import kinds
from playbooks.model.fix import FixRequest, Removal
from playbooks.model.kinds import Ref
from tests.lab.bot_process import APPROVER, ASKER
from tests.lab.incidents import hook_holds_scale_in, three_replicas_for_days
from tests.office import Office
from tests.saved import INCIDENTS, incident


@pytest.fixture
def office(cluster, redis_server, namespace):
    return Office(cluster, store.Store(redis_server.url), Target("checkout", namespace=namespace))


def abandoning(office, aws, name):
    hook_holds_scale_in(aws, name)
    office.target = Target(name, kinds.GROUP)
    return office.propose("asg.abandon")


def approve(office, plan, user=APPROVER, **more):
    return office.desk.decide(plan.id, user, "2.0", approve=True, **more)


def test_protection_holds_at_the_proposal_and_at_the_approval(plane, namespace, aws, office):
    three_replicas_for_days(plane, namespace)
    plans = [office.propose(), abandoning(office, aws, "prod-orders")]
    office.configure(protected={"namespaces": ["test-*"], "groups": ["prod-*"]})
    for plan in plans:
        with pytest.raises(BadInput, match="is protected"):
            approve(office, plan)
        with pytest.raises(BadInput, match="is protected"):
            office.desk.propose(plan.fix.request, ASKER, "C1", "1.0")
    assert [entry.event for entry in office.store.audit("lab")] == ["proposed"] * 2 + ["refused"] * 4


def test_racing_approvals_stay_under_the_cap_until_its_window_has_passed(aws, office):
    office.configure(removal_cap={"instances": 3, "per": "5m"})
    first = abandoning(office, aws, "orders")
    plans = [first, *(office.propose("asg.abandon") for _ in range(7))]

    def try_to_approve(plan):
        with suppress(BadInput):
            return approve(office, plan)

    with ThreadPoolExecutor(8) as pool:
        (winner,) = filter(None, pool.map(try_to_approve, plans))
    loser = next(plan for plan in plans if plan.id != winner.id)
    with pytest.raises(BadInput, match=r"may remove 2 instances\. The cap is 3 in 5 minutes, of which 2 are used"):
        approve(office, loser)
    office.ahead += timedelta(minutes=6)
    assert approve(office, loser).state is State.APPROVED


def test_the_cap_counts_what_controllers_will_remove(plane, namespace, aws, office):
    three_replicas_for_days(plane, namespace)
    uncounted = office.propose()
    office.configure(removal_cap={"pods": 100})
    with pytest.raises(BadInput, match="older than the removal cap"):
        approve(office, uncounted)
    assert office.propose().removes == Removal(pods=1)
    group = aws.add_group("workers", desired=5)
    aws.advance(120)
    group.fields["SuspendedProcesses"] = [{"ProcessName": "Terminate", "SuspensionReason": "User suspended"}]
    group.set_desired(2)
    request = FixRequest(Ref("lab", kinds.GROUP, "", "workers"), ResumeProcess("Terminate"))
    plan = office.desk.propose(request, ASKER, "C1", "1.0")
    assert (plan.removes, plan.fix.is_reversible, plan.inverses) == (Removal(instances=3), False, ())


def test_break_glass_is_off_by_default_and_lifts_only_the_second_person(aws, office):
    hook_holds_scale_in(aws, "orders")
    office.target = Target("orders", kinds.GROUP)
    plan = office.propose("asg.abandon", by=APPROVER)
    for approvals, words in (
        ({}, "switched off"),
        ({"break_glass": True, "protected": {"groups": ["*"]}}, "protected"),
    ):
        office.configure(**approvals)
        with pytest.raises(BadInput, match=words):
            approve(office, plan, break_glass="alone")


def test_plans_on_one_workload_run_in_the_order_of_their_approval(plane, namespace, office):
    three_replicas_for_days(plane, namespace)
    first = office.approved()
    request = FixRequest(Ref("lab", "Deployment", namespace, "checkout"), SetGracePeriod(5))
    second = approve(office, office.desk.propose(request, ASKER, "C1", "1.0"))
    assert (office.look(second).state, plane.writes_by_scalewhy(namespace)) == (State.APPROVED, [])
    office.look(first)
    assert office.look(second).state is not State.APPROVED


def test_a_write_is_audited_first_and_leaves_an_event(plane, namespace, office, monkeypatch):
    monkeypatch.setattr(store, "AUDIT_PAGE", 2)
    three_replicas_for_days(plane, namespace)
    plan = office.look(office.approved())
    entries = list(office.store.audit("lab"))
    assert [each.event for each in entries] == ["proposed", "approved", "write", "write-result", "outcome"]
    assert list(office.store.audit("lab", newest_first=True)) == entries[::-1]
    assert (entries[2].user, "80 → 92" in entries[2].change[1]) == (APPROVER, True)
    verbs = [verb for verb, _, _ in plane.calls_by_scalewhy(namespace) if verb not in ("get", "list")]
    assert verbs == ["dry run", "dry run", "patch", "create"]
    (event,) = plane.call("GET", f"/api/v1/namespaces/{namespace}/events?fieldSelector=reason=ApprovedFix")["items"]
    assert (event["involvedObject"]["uid"], APPROVER in event["message"]) == (plan.fix.steps[0].uid, True)


# A pasted description of an HPA leaves its workload out, and a fix is only ever proposed on a live cluster.
WITH_OBJECTS = [each for each in sorted(INCIDENTS.glob("*/*/")) if {e.suffix for e in each.glob("input/*")} != {".txt"}]


@pytest.mark.parametrize("folder", WITH_OBJECTS, ids=lambda path: path.name)
def test_the_reach_of_every_offered_fix_can_be_told(folder):
    world, target = incident(folder)
    for fix in why(world, target).fixes:
        assert {step.ref for step in fix.steps} <= set(subjects_of(world, fix, needs_groups=True))
        removes = removal_by(world, fix)
        assert min(removes.instances, removes.pods) >= 0
        # A setting that can be put back may still let the autoscaler take nodes, but no call to AWS does.
        assert not (fix.kind.startswith("asg.") and fix.is_reversible and removes.instances)

"""Proposals that get no card, and decisions that don't count."""

from contextlib import suppress
from types import SimpleNamespace

import pytest

from bot.changes import desk
from bot.errors import BadInput
from bot.store.records import State
from playbooks.controllers.cluster_autoscaler import SAFE_TO_EVICT
from playbooks.fixes.kinds.asg_tag import TagGroup
from playbooks.fixes.kinds.pod_allow_eviction import AllowEviction
from playbooks.fixes.kinds.pod_delete import DeletePods
from playbooks.model.kinds import Ref
from tests.bot.changes.in_memory import GROUP, HPA
from tests.lab.bot_process import APPROVER, ASKER

LABEL = "k8s.io/cluster-autoscaler/node-template/label"


def events(office):
    return [entry.event for entry in office.store.audit("lab")]


def test_a_fix_that_its_builder_refuses_gets_no_card(office):
    with pytest.raises(BadInput):
        office.edit(HPA, DeletePods(("web-0",)))
    assert events(office) == ["refused"]


def test_a_fix_that_nobody_may_approve_gets_no_card(office):
    office.configure(approvers=[], rules=[{"approvers": [APPROVER], "kinds": ["node.*"]}])
    with pytest.raises(BadInput):
        office.setting()
    assert events(office) == ["refused"]


@pytest.mark.parametrize(("room", "event"), [(0, "proposed"), (-1, "refused")])
def test_a_change_gets_a_card_only_if_that_shows_all_of_it(office, monkeypatch, room, event):
    monkeypatch.setattr(desk, "LONGEST_CHANGE", len("".join(office.setting().fix.change)) + room)
    with suppress(BadInput):
        office.setting()
    assert events(office) == ["proposed", event]


def test_no_undo_is_promised_for_a_patch_that_lets_a_pod_be_evicted(office):
    pod = office.cluster.saved.pod("job", office.cluster.saved.serving[0])
    pod["metadata"]["annotations"] = {SAFE_TO_EVICT: "false"}
    assert office.edit(Ref("lab", "Pod", "shop", "job"), AllowEviction()).inverses == ()


def test_no_undo_is_promised_where_a_step_has_no_inverse(office):
    office.cluster.saved.group["Tags"].append({"Key": f"{LABEL}/pool", "Value": "cpu"})
    plan = office.edit(GROUP, TagGroup(((f"{LABEL}/pool", "gpu"), (f"{LABEL}/size", "large"))))
    assert (plan.fix.is_reversible, plan.inverses) == (True, ())


@pytest.mark.parametrize(
    ("thread", "attached", "expected"),
    [
        ("1.0", "2.0", ("1.0", "2.0")),
        ("", "2.0", ("2.0", "2.0")),
        ("1.0", "", ("1.0", "3.0")),
        ("", "", ("3.0", "3.0")),
    ],
)
def test_results_go_to_the_answers_thread_or_else_under_the_first_card(office, thread, attached, expected):
    plan = office.desk.propose(office.setting().fix.request, ASKER, "C1", thread)
    if attached:
        office.desk.attach_card(plan.id, attached)
        assert office.store.plan(plan.id).thread_ts == expected[0]
    plan = office.desk.decide(plan.id, APPROVER, "3.0", approve=True)
    assert (plan.thread_ts, plan.card_ts) == expected


def test_a_plan_that_is_lost_during_its_approval_is_not_called_approved(office, lasting_redis):
    plan = office.setting()
    office.configure(SimpleNamespace(standing_of=lambda _: lasting_redis.client.flushall() and ""))
    with pytest.raises(BadInput):
        office.approve(plan)


@pytest.mark.parametrize("state", [each for each in State if each is not State.PROPOSED])
def test_a_plan_is_decided_only_once(office, state):
    plan = office.changed(office.setting(), state=state)
    with pytest.raises(BadInput):
        office.approve(plan)
    assert office.store.plan(plan.id) == plan


def test_a_guest_in_the_list_of_approvers_decides_nothing(office):
    plan = office.setting()
    office.configure(SimpleNamespace(standing_of=lambda _: "a guest"))
    with pytest.raises(BadInput):
        office.approve(plan)
    assert events(office) == ["proposed", "refused"]

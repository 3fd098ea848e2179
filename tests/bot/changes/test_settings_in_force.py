"""A bot that is restarted with other settings holds earlier approvals to them, before every step."""

from types import SimpleNamespace

import pytest

from bot.changes.checks import check_settings
from bot.commands.targets import Target
from bot.errors import ChatDown
from bot.settings import ClusterSettings
from bot.sources.connection import Cluster
from bot.store.records import State
from bot.store.store import Store
from playbooks.model import kinds
from tests.lab.bot_process import APPROVER, LAB_CLUSTER
from tests.lab.incidents import hook_holds_scale_in
from tests.office import Office

BEFORE = {"removal_cap": {"instances": 2}, "second_person": "never"}


@pytest.fixture
def office(aws, redis_server):
    hook_holds_scale_in(aws, "orders")
    return Office(Cluster(ClusterSettings(**LAB_CLUSTER)), Store(redis_server.url), Target("orders", kinds.GROUP))


def approved_alone(office, **more):
    return office.desk.decide(office.propose("asg.abandon", by=APPROVER).id, APPROVER, "2.0", approve=True, **more)


def directory(members_of):
    return SimpleNamespace(members_of=members_of, standing_of=lambda _: "")


def slack_is_down(_):
    raise ChatDown("service_unavailable")


@pytest.mark.parametrize("made", [0, 1])
@pytest.mark.parametrize(
    "after",
    [
        {"approvers": []},
        {"approvers": [], "rules": [{"approvers": [APPROVER], "kinds": ["hpa.*"]}]},
        {"second_person": "irreversible"},
        {"protected": {"groups": ["ord*"]}},
        {"removal_cap": {"instances": 1}},
    ],
    ids=lambda after: list(after)[-1],
)
def test_stricter_settings_stop_the_next_step(aws, office, after, made):
    office.configure(**BEFORE)
    plan = approved_alone(office)
    if made:
        aws.after("CompleteLifecycleAction", office.lifecycle.stopping.set)
        office.look(plan)
    office.configure(**BEFORE | after)
    assert (office.look(plan).state, len(aws.writes)) == (State.FAILED if made else State.STALE, made)


@pytest.mark.parametrize(("is_still_on", "writes"), [(True, 2), (False, 0)])
def test_break_glass_must_still_be_on(aws, office, is_still_on, writes):
    office.configure(break_glass=True)
    plan = approved_alone(office, break_glass="nobody answers")
    office.configure(break_glass=is_still_on)
    office.look(plan)
    assert len(aws.writes) == writes


def test_under_a_lower_cap_the_earlier_approval_runs_and_the_later_one_stops(aws, office):
    office.configure(removal_cap={"instances": 4})
    first, second = (office.approved("asg.abandon") for _ in range(2))
    office.configure(removal_cap={"instances": 2})
    assert [bool(check_settings(office.desk, office.cluster, plan)) for plan in (first, second)] == [False, True]


def test_slack_is_asked_about_a_user_group_only_if_the_approvers_changed(aws, office):
    office.configure(directory(lambda _: [APPROVER]), approvers=["SONCALL"])
    plan = office.approved("asg.abandon")
    office.configure(directory(slack_is_down), approvers=["SOTHERS"])
    assert (office.look(plan).state, aws.writes) == (State.APPROVED, [])
    office.configure(directory(slack_is_down), approvers=["SONCALL"])
    assert office.look(plan).state is State.WATCHING

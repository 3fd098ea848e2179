"""When a plan is looked at, and what a look concludes."""

import time

import pytest
from msgspec.structs import replace

from bot.changes import worker
from bot.errors import StoreDown
from bot.settings import ClusterSettings
from bot.sources.cluster.api import ApiError
from bot.sources.connection import Cluster
from bot.store.records import JournalEntry, State, StepState
from bot.store.store import Store
from playbooks.fixes.kinds.asg_timers import SetTimer
from playbooks.model.fix import Effect, FixRequest, ReplicasAtMost
from playbooks.model.unread import Gap, Unread
from tests.bot.changes.in_memory import GROUP, no_answer
from tests.lab.bot_process import APPROVER, ASKER, LAB_CLUSTER
from tests.lab.processes import wait_for
from tests.office import Office


def test_an_open_card_is_due_when_it_expires(office):
    office.look(office.setting())
    assert [office.is_due(minutes=each) for each in (14, 15)] == [False, True]


def test_a_plan_that_is_put_off_stays_due(office):
    plan = office.approve(office.setting())
    office.api.before_next("write", ApiError(429, "too many requests"))
    assert (office.look(plan).state, office.is_due(seconds=15)) == (State.APPROVED, True)


@pytest.mark.parametrize(("turn", "state"), [(None, State.UNEXERCISED), (no_answer(), State.FAILED)])
def test_a_setting_or_a_call_in_doubt_is_watched_for_ten_minutes(office, turn, state):
    plan = office.approve(office.setting())
    office.api.before_next("write", turn)
    office.ended(plan)
    for minutes, is_due in ((9, True), (2, False)):
        assert (office.look(plan, minutes=minutes).state, office.is_due(minutes=1)) == (state, is_due)


def test_a_plan_that_made_no_setting_is_not_watched(office):
    plan = office.changed(office.look(office.approve(office.deletion())), state=State.VERIFIED)
    assert (office.look(plan).state, office.is_due(days=1)) == (State.VERIFIED, False)


@pytest.mark.parametrize(
    ("state", "after"), [(State.VERIFIED, State.REVERTED), (State.FAILED, State.FAILED), (State.UNVERIFIED,) * 2]
)
def test_a_reversion_does_not_hide_a_failure(office, state, after):
    plan = office.changed(office.look(office.approve(office.setting())), state=state)
    del office.cluster.hpa["spec"]["behavior"]
    assert office.look(plan).state is after


def test_an_effect_is_verified_only_once_nothing_may_yet_undo_it(office):
    plan = office.look(office.approve(office.setting()))
    effect = Effect("", ReplicasAtMost(3), within_seconds=120, not_before_seconds=120)
    office.changed(plan, state=State.WATCHING, fix=replace(plan.fix, effect=effect))
    assert [office.look(plan, seconds=70).state for _ in range(2)] == [State.WATCHING, State.VERIFIED]


def test_a_groups_old_value_is_a_reversion_only_after_aws_had_time_to_show_the_new(office):
    plan = office.edit(GROUP, SetTimer("warmup", 600))
    office.changed(plan, state=State.UNEXERCISED, journal=(JournalEntry(StepState.APPLIED),))
    office.cluster.unread.append(Unread("something else", "no answer", Gap.UNREACHABLE))
    assert [office.look(plan, minutes=each).state for each in (0, 1)] == [State.UNEXERCISED, State.REVERTED]


def test_a_groups_third_value_is_no_reversion(aws, redis_server, caplog):
    group = aws.add_group("workers")
    office = Office(Cluster(ClusterSettings(**LAB_CLUSTER)), Store(redis_server.url), None)
    plan = office.desk.propose(FixRequest(GROUP, SetTimer("grace", 900)), ASKER, "C1", "1.0")
    plan = office.look(office.desk.decide(plan.id, APPROVER, "2.0", approve=True))
    group.fields["HealthCheckGracePeriod"] = 1000
    assert office.look(plan, minutes=1).state is State.UNEXERCISED
    assert [each for each in caplog.records if each.levelname == "WARNING" and plan.id in each.getMessage()] == []


def test_a_worker_takes_a_due_plan_after_an_outage_that_it_logs_once(office, monkeypatch, caplog):
    plan, claim_due, outage = office.approve(office.setting()), office.store.claim_due, [StoreDown("down")] * 3

    def claim(*arguments):
        if outage:
            raise outage.pop()
        return claim_due(*arguments)

    monkeypatch.setattr(office.store, "claim_due", claim)
    monkeypatch.setattr(worker, "THREADS_A_CLUSTER", 1)
    monkeypatch.setattr(worker, "OUTAGE_SECONDS", 0)
    workers = worker.Workers(office.lifecycle, ["lab"])
    workers.start()
    try:
        wait_for(lambda: office.store.plan(plan.id).state is State.UNEXERCISED)
    finally:
        workers.stop()
        workers.wait(time.monotonic() + 30)
    assert [record.name for record in caplog.records].count(worker.__name__) == 1

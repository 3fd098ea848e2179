"""Two replicas at one step: it is sent once, and its entry ends up true."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from bot.changes import outcomes
from bot.changes.execution import Execution
from bot.sources.cluster import writer
from bot.sources.cluster.api import ApiError
from bot.store.records import JournalEntry, State, StepState
from playbooks.model import kinds
from playbooks.model.kinds import Ref
from playbooks.model.steps import InstanceCall
from tests.bot.changes.in_memory import no_answer
from tests.saved import NOW

APPLIED, NOT_APPLIED, SKIPPED = StepState.APPLIED, StepState.NOT_APPLIED, StepState.SKIPPED
REFUSAL = ApiError(400, "denied by a webhook")


def turn(office, plan):
    return Execution(office.store, office.cluster, office.clock, plan)


def termination(name):
    return InstanceCall(Ref("lab", kinds.INSTANCE, "", name), "", "workers", "InService", "terminate-and-decrement")


@pytest.mark.parametrize(
    "meanwhile",
    [{"journal": (JournalEntry(StepState.SENT),)}, {"state": State.EXPIRED}, {"gave_up_at": NOW}],
    ids=["sent", "ended", "given-up"],
)
def test_a_replica_that_was_overtaken_sends_nothing(office, meanwhile):
    plan = office.approve(office.setting())
    stored = office.changed(plan, **meanwhile)
    assert not turn(office, plan).send(0, office.clock())
    assert (office.api.written, office.store.plan(plan.id)) == ([], stored)


@pytest.mark.parametrize(
    ("state", "settled", "error", "step", "late_results"),
    [
        (State.APPROVED, JournalEntry(NOT_APPLIED), None, APPLIED, 0),
        (State.FAILED, JournalEntry(NOT_APPLIED), None, APPLIED, 1),
        (State.FAILED, JournalEntry(StepState.SENT), None, APPLIED, 1),
        (State.FAILED, JournalEntry(NOT_APPLIED), REFUSAL, NOT_APPLIED, 1),
        (State.FAILED, JournalEntry(NOT_APPLIED), no_answer(), NOT_APPLIED, 0),
        (State.WATCHING, JournalEntry(APPLIED), None, APPLIED, 0),
        (State.WATCHING, JournalEntry(APPLIED), no_answer(), APPLIED, 0),
        (State.WATCHING, JournalEntry(APPLIED), REFUSAL, SKIPPED, 1),
        (State.WATCHING, JournalEntry(APPLIED, is_certain=True), REFUSAL, APPLIED, 0),
    ],
)
def test_a_late_result_corrects_a_settled_step_only_if_it_knows_more(office, state, settled, error, step, late_results):
    plan = office.approve(office.setting())

    def settled_by_another():
        office.changed(plan, state=state, journal=(settled,))
        if error:
            raise error

    office.api.before_next("write", settled_by_another)
    turn(office, plan).send(0, office.clock())
    plan = office.store.plan(plan.id)
    assert (plan.state, plan.journal[0].state, len(plan.late_results)) == (state, step, late_results)


def test_an_outcome_that_another_replica_worded_during_the_call_stands(office):
    plan = office.approve(office.setting())
    office.api.before_next("write", lambda: office.ended(plan))
    plan = office.look(plan)
    assert (plan.state, plan.journal[0].state, plan.has_news) == (State.FAILED, APPLIED, False)


@pytest.mark.parametrize(
    ("shows", "is_written_later", "state"),
    [(True, False, APPLIED), (False, False, NOT_APPLIED), (True, True, NOT_APPLIED)],
)
def test_a_change_that_shows_late_is_ours_unless_a_later_plan_wrote_there(office, shows, is_written_later, state):
    plan = office.approve(office.setting())
    office.api.before_next("write", no_answer())
    plan = office.ended(plan)
    assert plan.journal[0].detail == str(no_answer())
    if is_written_later:
        (write,) = (each for each in office.store.audit("lab") if each.event == "write")
        office.store.record(replace(write, plan="lab:later"))
    if shows:
        writer.send(office.api, plan.fix.steps[0])
    assert office.look(plan).journal[0].state is state


@pytest.mark.parametrize(("age", "state"), [(0, APPLIED), (600, StepState.UNKNOWN)])
def test_only_an_activity_from_after_the_call_settles_a_termination(office, age, state):
    saved, plan = office.cluster.saved, office.approve(office.setting())
    saved.activity(f"Terminating EC2 instance: {saved.serving[1]}", age)
    fix, proposed_at = replace(plan.fix, steps=(termination(saved.serving[1]),)), NOW - timedelta(minutes=14)
    plan = office.changed(plan, fix=fix, proposed_at=proposed_at, journal=(JournalEntry(StepState.SENT, NOW),))
    Execution(office.store, office.cluster, lambda: NOW + timedelta(minutes=3), plan).settle(0)
    assert (office.store.plan(plan.id).journal[0].state, office.api.events) == (state, [])


def test_a_late_result_names_the_change_only_if_it_may_have_been_made():
    step = termination("i-1")
    entries = JournalEntry(APPLIED, is_certain=True), JournalEntry(APPLIED), JournalEntry(NOT_APPLIED, is_certain=True)
    told = [outcomes.late_result(step, entry) for entry in entries]
    assert ([step.line in each for each in told], len(set(told))) == ([True, True, False], 3)


def test_an_instance_counts_as_skipped_only_if_it_got_no_call_at_all():
    steps = [termination(name) for name in ("i-1", "i-1", "i-2", "i-3")]
    journal = [JournalEntry(state) for state in (APPLIED, SKIPPED, SKIPPED, StepState.PENDING)]
    assert list(outcomes.skipped(steps, journal)) == ["i-2"]


def test_only_a_refused_decrement_gets_the_remark_on_the_desired_capacity():
    decrement, plain = termination("i-1"), replace(termination("i-1"), action="terminate")
    cases = (decrement, NOT_APPLIED), (decrement, StepState.PENDING), (plain, NOT_APPLIED)
    told = [outcomes.stopped([step], [JournalEntry(state)], 0, State.FAILED, "no").outcome for step, state in cases]
    assert told[0] != told[1] == told[2]

"""When the uncordon after a stalled drain is sent, put off and given up."""

from bot.sources.cluster.api import ApiError
from bot.store.records import State, StepState
from tests.bot.changes.in_memory import no_answer


def throttled(retry_after=None):
    return ApiError(429, "too many requests", retry_after)


def test_a_drain_that_succeeds_keeps_its_cordon_and_lifting_it_is_no_reversion(office):
    plan = office.stalled_drain()
    for name in ("api-2", "api-3"):
        office.cluster.start(name)
        plan = office.look(plan)
    assert (plan.state, office.cluster.is_cordoned) == (State.VERIFIED, True)
    del office.cluster.node["spec"]["unschedulable"]
    assert office.look(plan).state is State.VERIFIED


def test_a_drain_whose_last_replacement_never_comes_is_uncordoned(office):
    plan = office.stalled_drain()
    office.cluster.start("api-2")
    assert office.look(plan).state is State.WATCHING
    assert (office.look(plan, minutes=6).state, office.cluster.is_cordoned) == (State.UNVERIFIED, False)


def test_a_throttled_uncordon_waits_as_long_as_asked(office):
    plan = office.stalled_drain()
    office.api.before_next("write", throttled(90))
    office.look(plan, minutes=6)
    assert (office.look(plan, seconds=45).state, office.cluster.is_cordoned) == (State.APPROVED, True)
    assert (office.look(plan, seconds=46).state, office.cluster.is_cordoned) == (State.FAILED, False)


def test_an_uncordon_is_given_up_after_ten_minutes(office):
    plan = office.stalled_drain()
    office.api.before_next("write", throttled(), throttled())
    assert [office.look(plan, minutes=each).state for each in (6, 9, 2)] == [State.APPROVED] * 2 + [State.FAILED]
    assert (office.store.plan(plan.id).entries[-1].state, office.cluster.is_cordoned) == (StepState.NOT_APPLIED, True)


def test_an_uncordon_without_an_answer_is_settled_and_never_sent_again(office):
    plan = office.stalled_drain()
    office.api.before_next("write", no_answer())
    assert office.look(plan, minutes=6).state is State.APPROVED
    plan = office.ended(plan)
    assert (plan.state, plan.entries[-1].is_in_doubt, office.cluster.is_cordoned) == (State.FAILED, True, True)


def test_a_replica_that_is_stopping_leaves_the_uncordon_to_another(office):
    plan = office.changed(office.stalled_drain(), gave_up_at=office.clock())
    office.lifecycle.stopping.set()
    assert (office.look(plan).state, office.cluster.is_cordoned) == (State.APPROVED, True)
    office.configure()
    assert (office.look(plan).state, office.cluster.is_cordoned) == (State.FAILED, False)


def test_an_outcome_that_another_replica_worded_during_the_uncordon_stands(office):
    plan = office.stalled_drain()
    office.api.before_next("write", lambda: office.ended(plan))
    plan = office.look(plan, minutes=6)
    assert (plan.state, len(plan.late_results), office.cluster.is_cordoned) == (State.FAILED, 1, False)


def test_a_node_that_someone_has_uncordoned_gets_no_call_and_no_warning(office):
    plan = office.stalled_drain()
    del office.cluster.node["spec"]["unschedulable"]
    plan = office.look(plan, minutes=6)
    assert office.trail(plan)[-2:] == [("api-0", "applied"), (office.cluster.node["metadata"]["name"], "skipped")]
    assert "by hand" not in plan.outcome

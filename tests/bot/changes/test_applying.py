"""What stops an approved plan before its first step, or between two."""

from datetime import timedelta

import pytest

from bot.changes.checks import check_settings
from bot.sources.cluster.api import ApiError
from bot.store.records import State, StepState
from playbooks.model.unread import Gap, Unread


def half_deleted(office, **later):
    """Its replica stopped after the first of two deletes."""
    plan = office.approve(office.deletion())
    office.api.before_next("write", office.lifecycle.stopping.set)
    plan = office.look(plan, **later)
    office.configure()
    assert [entry.state for entry in plan.journal] == [StepState.APPLIED, StepState.PENDING]
    return plan


def test_only_a_drain_outlives_its_approval_by_making_progress(office):
    plan = office.look(half_deleted(office, minutes=15), minutes=2)
    assert (plan.state, office.api.count("DELETE")) == (State.FAILED, 1)


@pytest.mark.parametrize(("minutes", "evictions"), [(4, 2), (6, 1)])
def test_a_drain_outlives_its_approval_only_while_it_makes_progress(office, minutes, evictions):
    plan = office.look(office.approve(office.drain()), minutes=15)
    office.cluster.start("api-2")
    office.look(plan, minutes=minutes)
    assert office.api.count("POST") == evictions


def test_an_eviction_that_was_turned_away_is_no_progress(office):
    plan = office.stalled_drain()
    office.cluster.start("api-2")
    office.api.before_next("write", ApiError(429, "too many requests"))
    assert office.look(plan, minutes=15).state is State.APPROVED
    assert (office.look(plan, minutes=2).state, office.api.count("POST")) == (State.FAILED, 1)


def test_a_delete_after_an_interruption_is_checked_again(office):
    plan = half_deleted(office)
    office.cluster.finished[1]["status"]["phase"] = "Running"
    assert (office.look(plan).state, office.api.count("DELETE")) == (State.FAILED, 1)


def test_a_pod_that_went_after_the_card_makes_the_plan_stale(office):
    plan = office.approve(office.deletion())
    office.api.objects.remove(office.cluster.finished[1])
    assert (office.look(plan).state, office.api.written) == (State.STALE, [])


def test_a_pod_that_came_after_the_card_makes_a_drain_stale(office):
    plan = office.approve(office.drain())
    office.cluster.start("api-2", on=0)
    assert (office.look(plan).state, office.api.written) == (State.STALE, [])


def test_each_write_leaves_one_event(office):
    plan = office.look(office.approve(office.deletion()))
    assert [each["involvedObject"]["uid"] for each in office.api.events] == [step.uid for step in plan.fix.steps]


def test_a_refused_patch_fails_its_plan_for_certain(office):
    plan = office.approve(office.setting())
    office.api.before_next("write", ApiError(400, "denied by a webhook"))
    plan = office.look(plan)
    assert (plan.state, plan.journal[0].may_have_written, plan.gave_up_at) == (State.FAILED, False, None)


@pytest.mark.parametrize(
    ("source", "gap", "state"),
    [
        ("pods", Gap.UNREACHABLE, State.APPROVED),
        ("pods", Gap.FAILED, State.APPROVED),
        ("pods", Gap.DENIED, State.STALE),
        ("metric jobs", Gap.UNREACHABLE, State.APPROVED),
        ("metric jobs", Gap.FAILED, State.STALE),
        ("pods.metrics.k8s.io", Gap.FAILED, State.STALE),
    ],
)
def test_an_objection_is_final_unless_a_read_failed_that_may_yet_succeed(office, source, gap, state):
    plan = office.approve(office.setting())
    office.cluster.hpa["metadata"]["uid"] = "another"
    office.cluster.unread.append(Unread(source, "no answer", gap))
    assert (office.look(plan).state, office.api.written) == (state, [])


def test_a_group_that_was_unknown_at_the_proposal_is_looked_up_once_groups_are_protected(office):
    plan = office.changed(office.approve(office.drain()), subjects=())
    office.configure(protected={"groups": ["workers"]})
    assert (office.look(plan).state, office.api.written) == (State.STALE, [])


def test_an_unprotected_group_does_not_make_up_for_a_lapsed_approval(office):
    plan = office.approve(office.drain())
    office.configure(approvers=[], protected={"groups": ["others"]})
    assert (office.look(plan).state, office.api.written) == (State.STALE, [])


@pytest.mark.parametrize(
    ("before", "after", "objects"), [([], [], False), (["others"], ["others"], False), ([], ["others"], True)]
)
def test_a_nodes_group_must_be_readable_only_where_it_may_be_protected_unnoticed(office, before, after, objects):
    office.configure(protected={"groups": before})
    plan = office.approve(office.drain())
    office.configure(protected={"groups": after})
    office.api.objects.remove(office.cluster.node)
    assert bool(check_settings(office.desk, office.cluster, plan)) is objects


def test_the_caps_window_ends_at_the_approval(office):
    office.configure(removal_cap={"pods": 2, "per": "5m"})
    first, second = office.drain(), office.drain()
    office.approve(first)
    office.ahead += timedelta(minutes=6)
    assert not check_settings(office.desk, office.cluster, office.approve(second))

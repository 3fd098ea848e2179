"""What counts against the removal cap."""

import pytest
from msgspec.structs import replace

from bot.changes.cap import over_cap
from bot.errors import BadInput
from bot.settings import RemovalCap
from bot.store.records import JournalEntry, State, StepState
from playbooks.model.fix import Removal
from tests.lab.bot_process import APPROVER


def fits(office, removes, **cap):
    plan = replace(office.setting(), removes=removes)
    return not over_cap(RemovalCap(**cap), office.store, plan, office.clock())


def earlier(office, removes, **fields):
    return office.changed(office.approve(office.setting()), removes=removes, **fields)


@pytest.mark.parametrize(
    ("removes", "cap", "expected"),
    [
        (Removal(9, 1), {"pods": 4}, True),
        (Removal(9, 2), {"pods": 4}, False),
        (Removal(0, 1), {"pods": 4, "instances": 1}, True),
        (Removal(1, 1), {"pods": 4, "instances": 1}, False),
    ],
)
def test_instances_and_pods_are_capped_apart(office, removes, cap, expected):
    earlier(office, Removal(instances=3, pods=3))
    assert fits(office, removes, **cap) is expected


@pytest.mark.parametrize(
    ("state", "step", "counts"),
    [
        (State.APPROVED, StepState.PENDING, True),
        (State.STALE, StepState.PENDING, False),
        (State.FAILED, StepState.UNKNOWN, True),
        (State.VERIFIED, StepState.APPLIED, True),
    ],
)
def test_an_approval_counts_unless_it_ended_without_a_write(office, state, step, counts):
    earlier(office, Removal(pods=1), state=state, journal=(JournalEntry(step),))
    assert fits(office, Removal(pods=1), pods=1) is not counts


def test_an_approval_whose_plan_is_lost_or_was_never_counted_is_passed_over(office, lasting_redis):
    earlier(office, None)
    lost = earlier(office, Removal(pods=1))
    assert lasting_redis.client.delete(f"scalewhy:lab:plan:{lost.id.partition(':')[2]}")
    assert fits(office, Removal(pods=1), pods=1)


def test_of_two_cards_that_each_fit_only_the_first_is_approved(office):
    office.configure(removal_cap={"pods": 3})
    first, second = office.drain(), office.drain()
    office.approve(first)
    with pytest.raises(BadInput):
        office.approve(second)
    assert office.desk.decide(second.id, APPROVER, "2.0", approve=False).state is State.REJECTED

"""How often Slack is told of a plan's news."""

from datetime import timedelta

import pytest

from bot.changes.announcing import tell_news
from bot.errors import ChatDown
from bot.store.records import State


def test_news_is_told_at_once_and_only_once(office):
    plan = office.approve(office.setting())
    for _ in range(3):
        office.look(plan)
        assert office.announced == [State.APPROVED, State.UNEXERCISED]


def test_an_unconfirmed_post_is_repeated_after_a_rest_and_then_left_to_the_card_at_once(office, caplog):
    plan, now, tries = office.approve(office.setting()), office.clock(), []

    def announce(told):
        tries.append(seconds)
        if len(told.unconfirmed_posts) < 2:
            raise ChatDown("internal_error", may_have_arrived=True)

    for seconds in (0, 29, 30, 31, 32):
        caplog.clear()
        tell_news(office.store, office.store.plan(plan.id), announce, now + timedelta(seconds=seconds))
        assert (plan.id in caplog.text) is (seconds in (0, 30, 31))
    assert tries == [0, 30, 31]


@pytest.mark.parametrize(("hours", "is_due"), [(23, True), (25, False)])
def test_a_result_that_slack_refuses_is_tried_for_a_day(office, hours, is_due):
    plan, office.is_slack_down = office.approve(office.setting()), True
    office.look(plan)
    office.look(plan, hours=hours)
    assert office.is_due(minutes=1) is is_due

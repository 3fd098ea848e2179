"""Telling Slack of a plan's news. A Slack outage never holds up the work."""

import logging
from collections.abc import Callable
from datetime import datetime, timedelta

from msgspec.structs import replace

from bot.errors import ChatDown
from bot.store.records import Plan
from bot.store.store import Store

log = logging.getLogger(__name__)
# After a 500 or a lost reply, Slack may have posted the message or not. One more try risks one repeat.
MOST_UNCONFIRMED = 2
TRY_AGAIN_AFTER = timedelta(seconds=30)


def is_posting_over(plan: Plan) -> bool:
    """Then only the card tells the news, and says that the thread may lack it."""
    return len(plan.unconfirmed_posts) >= MOST_UNCONFIRMED


def tell_news(store: Store, plan: Plan, announce: Callable[[Plan], None], now: datetime) -> None:
    """The mark follows the message, so a crash between them repeats the message and never loses it."""
    is_resting = plan.unconfirmed_posts and now < plan.unconfirmed_posts[-1] + TRY_AGAIN_AFTER
    if not plan.has_news or (is_resting and not is_posting_over(plan)):
        return

    def unconfirmed(stored: Plan) -> Plan | None:
        is_same_news = (stored.state, stored.late_results) == (plan.state, plan.late_results)
        return replace(stored, unconfirmed_posts=(*stored.unconfirmed_posts, now)) if is_same_news else None

    try:
        announce(plan)
    except ChatDown as error:
        log.warning("plan %s: couldn't announce %s: %s", plan.id, plan.state, error)
        if error.may_have_arrived:
            store.update_plan(plan.id, unconfirmed)
        return
    if is_posting_over(plan):
        log.warning("plan %s: Slack confirmed no message about %s, so its thread may lack one", plan.id, plan.state)
    told = len(plan.late_results)
    store.update_plan(plan.id, lambda stored: replace(stored, announced=plan.state, late_announced=told))

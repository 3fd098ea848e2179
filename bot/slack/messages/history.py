"""A target's past as a message."""

from bot.commands import history_prose
from bot.slack.messages import answers, pickers
from bot.slack.messages.blocks import Message, escape, section
from playbooks.history.account import History

MOST_PERIODS, MOST_HAPPENINGS = 8, 5


def history_answer(found: History, asked_by: str) -> Message:
    headline = escape(found.headline, 600)
    periods = [
        f"{answers.MARKS[verdict]} {escape(told, 320)}" for verdict, told in history_prose.periods(found, MOST_PERIODS)
    ]
    happenings = [escape(each, 300) for each in history_prose.happenings(found, MOST_HAPPENINGS)]
    blocks = [section(f"*{headline}*", pickers.canned("Explain now", found.target, "again", "explain"))]
    blocks += (section("\n".join(lines)) for lines in (periods, happenings) if lines)
    totals = history_prose.totals(found, MOST_PERIODS, MOST_HAPPENINGS)
    return Message(
        headline, [*blocks, answers.footer(found.place.naming(found.target.cluster), asked_by, found.unread, totals)]
    )

"""A digest as a message."""

from collections.abc import Iterable
from datetime import datetime

from bot.commands import prose
from bot.service.survey import Scope, Survey
from bot.slack.messages import pickers
from bot.slack.messages.blocks import Block, Message, context, escape, section
from bot.slack.messages.details import mute_line
from playbooks import wording
from playbooks.digest.compiling import Row
from playbooks.digest.waste import Waste

MOST_ROWS = 10
MOST_MUTES, MOST_EARLIER = 3, 4


def digest_message(
    survey: Survey, scope: Scope, now: datetime, remarks: Iterable[str] = (), *, marks_new: bool = True
) -> Message:
    digest, title = survey.digest, escape(_title(survey, scope), 600)
    blocks = [section(f"*{title}*"), *(_row(row, now, marks_new and row.is_new) for row in digest.rows[:MOST_ROWS])]
    if rest := [ref.path for row in digest.rows[MOST_ROWS:] for ref in row.targets]:
        blocks.append(section(escape(f"Also held, at less cost: {wording.names(rest, 8)}.", 500)))
    if survey.savings and survey.savings.steps:
        told = escape(survey.savings.headline.replace("These ", "", 1).replace("This", "One", 1), 300)
        blocks.append(section(f":moneybag: {told}", pickers.of_cluster("Savings", scope.cluster, "savings")))
    for each in survey.earlier[:MOST_EARLIER]:
        history = pickers.canned("History", each.target, "history", "history")
        blocks.append(section(f":crescent_moon: {escape(each.finding.headline, 300)}", history))
    if rest := [each.target.path for each in survey.earlier[MOST_EARLIER:]]:
        blocks.append(section(escape(f"Also held for a while: {wording.names(rest, 8)}.", 400)))
    if resolved := [ref.path for ref in digest.resolved]:
        blocks.append(section(f":white_check_mark: *No longer held:* {escape(wording.names(resolved, 10), 600)}."))
    if unknown := [ref.path for ref in digest.unknown]:
        told = f":grey_question: *Can't tell:* {escape(wording.names(unknown, 8), 500)}."
        blocks.append(section(told, pickers.explain(digest.unknown[0])))
    if survey.gaps:
        blocks.append(section(f":warning: {escape(' '.join(prose.gaps(survey.gaps)), 900)}"))
    quiet = [mute_line(each) for each in digest.mutes[:MOST_MUTES]]
    quiet += [f"{len(digest.mutes) - MOST_MUTES} more muted."] if digest.mutes[MOST_MUTES:] else []
    quiet += [f"{digest.intended} marked as intended."] if digest.intended else []
    quiet += (
        [f"{digest.passing} held by mere rounding or tolerance, for less than a day."]
        if digest.passing and survey.is_silent
        else []
    )
    quiet += remarks
    return Message(title, [*blocks, *([context(*quiet)] if quiet else [])])


def _title(survey: Survey, scope: Scope) -> str:
    digest = survey.digest
    if not digest.rows:
        if survey.gaps or digest.unknown:
            return f"Not all of {scope} could be checked."
        if survey.earlier:
            count = len(survey.earlier)
            return f"{count} {'thing was' if count == 1 else 'things were'} held for a while in {scope}."
        if not survey.looked_at and not digest.resolved:
            return f"There is nothing to check in {scope}."
        return f"Nothing {'else ' * bool(digest.mutes or digest.intended or digest.passing)}is held in {scope}."
    count, waste = sum(len(row.targets) for row in digest.rows), sum((row.waste for row in digest.rows), Waste())
    return f"{count} {'thing is' if count == 1 else 'things are'} held in {scope}{f': {waste}' if str(waste) else ''}."


def _row(row: Row, now: datetime, is_new: bool) -> Block:
    age = (now - row.since).total_seconds()
    facts = [str(row.waste), f"held for {wording.span(age)}, at every look" if age >= 120 else "first seen now"]
    lines = [f"{':new: ' * is_new}{escape(row.headline, 300)}"]
    if others := [ref.path for ref in row.targets[1:]]:
        lines.append(escape(f"The same holds {wording.names(others, 3)}.", 200))
    lines.append(f"_{escape(' · '.join(filter(None, facts)), 170)}_ · `{escape(row.code, 60)}`")
    return section("\n".join(lines), pickers.explain(row.targets[0]))

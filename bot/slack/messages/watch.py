"""A watch's message, and its news."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from bot.commands import prose
from bot.service.looking import Look
from bot.slack.messages import brief, pickers
from bot.slack.messages.answers import MARKS
from bot.slack.messages.blocks import Message, actions, code, context, escape, local_time, mention, section
from bot.store.routines import Watch
from playbooks.model.report import Verdict


@dataclass(frozen=True)
class Sight:
    verdict: Verdict
    headline: str
    table: Sequence[str] = ()
    remark: str = ""
    is_gone: bool = False

    @classmethod
    def of(cls, look: Look) -> "Sight":
        report = look.report
        remark = " ".join([*report.overview, *prose.gaps([each for each in report.unread if each.is_failure])])
        return cls(report.verdict, report.headline, brief.narrow_sum(report.metrics, report.findings), remark)


def status(watch: Watch, sight: Sight, now: datetime, *, is_over: bool = False) -> Message:
    headline, target = escape(sight.headline, 500), watch.target
    blocks = [
        section(f"{MARKS[sight.verdict]} *{headline}*"),
        *([section(code(sight.table, 1000))] if sight.table else []),
    ]
    buttons = [pickers.explain(target), pickers.canned("Details", target, "details", "details")]
    buttons.append(
        pickers.canned("Watch again", target, "watch", "watch")
        if is_over
        else pickers.canned("Stop", target, "unwatch", "unwatch")
    )
    state = (
        "This watch has ended"
        if is_over
        else f":eyes: Watching for {mention(watch.by)} until {local_time(watch.until)}"
    )
    footer = context(escape(sight.remark, 900), f"{state} · cluster {escape(target.cluster)} · as of {local_time(now)}")
    return Message(headline, [*blocks, *([] if sight.is_gone else [actions(*buttons)]), footer])


def news(watch: Watch, sight: Sight) -> Message:
    text = f"{MARKS[sight.verdict]} {escape(sight.headline, 500)} {mention(watch.by)}"
    change = "The watch has ended" if sight.is_gone else f"It was {watch.verdict}, and is now {sight.verdict}"
    return Message(text, [section(text), context(f"{change} · cluster {escape(watch.target.cluster)}")])


def stopped(watch: Watch, by: str) -> Message:
    target = watch.target
    text = escape(
        f"The watch of {target.path} in cluster {target.cluster} was stopped, when it was {watch.verdict}.", 600
    )
    return Message(text, [section(text, pickers.explain(target)), context(f"Stopped by {mention(by)}")])

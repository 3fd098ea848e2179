"""What an answer leaves out: its past, the rest of its findings, the commands, and the pods and nodes."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from bot.commands import prose
from bot.commands.yaml_diff import yaml_diff
from bot.service.looking import Look
from bot.slack.messages import answers, brief, pickers
from bot.slack.messages.blocks import (
    Block,
    Message,
    actions,
    code,
    context,
    escape,
    local_date,
    mention,
    section,
    within_room,
)
from playbooks import wording
from playbooks.digest.listing import NodeList, PodList
from playbooks.digest.mutes import Mute
from playbooks.model.fix import Fix
from playbooks.model.report import Verdict

MOST_POD_ROWS, MOST_BUTTONS = 25, 8
LONGEST_COMMANDS = 1500


def background(look: Look) -> list[str]:
    """For how long it has been held, and who knows of it."""
    since, now, intent = look.sample.held_since, look.sample.at, look.intent
    is_old = since and look.report.verdict is Verdict.HELD and now - since >= timedelta(minutes=2)
    lines = (
        [f"Held at every look since {local_date(since)} ({wording.span((now - since).total_seconds())})."]
        if since and is_old
        else []
    )
    if intent:
        lines.append(escape(f"Marked as intended on {intent.on}{f': {intent.reason}' if intent.reason else '.'}", 300))
    return lines + [mute_line(each) for each in look.mutes[:2]]


def mute_line(mute: Mute) -> str:
    what = escape(f"{mute.code} of {mute.target}" if mute.code else str(mute.target), 200)
    reason = f": {escape(mute.reason, 200)}" if mute.reason else "."
    return f":mute: {mention(mute.by)} muted {what} until {local_date(mute.until)}{reason}"


def details(look: Look, asked_by: str, conversation_id: str | None = None, in_git: Sequence[Fix] = ()) -> Message:
    report = look.report
    headline = escape(report.headline, 400)
    save = pickers.canned("Save bundle", report.target, "bundle", "bundle")
    head = [section(f"{answers.MARKS[report.verdict]} *{headline}*", save), *answers.remarked(background(look))]
    footer = answers.footer(_cluster_of(look), asked_by, report.unread, "")
    return Message(f"Details. {headline}", within_room([*head, *_parts(look, conversation_id, in_git)], footer))


def pods(found: PodList, look: Look, asked_by: str) -> Message:
    rows, headline = prose.aligned(found.rows[: MOST_POD_ROWS + 1]), escape(found.headline, 400)
    while len(code(rows, 10_000)) > 2900:
        rows.pop()
    more = f"{len(found.rows) - len(rows)} more are left out." if len(found.rows) > len(rows) else ""
    footer = answers.footer(_cluster_of(look), asked_by, look.extent.world.unread, more)
    return Message(headline, [section(f"*{headline}*"), *([section(code(rows))] if rows else []), footer])


def nodes(found: NodeList, look: Look, asked_by: str) -> Message:
    headline = escape(found.headline, 400)
    rows = [
        section(f"{answers.MARKS[each.verdict]} {escape(each.headline, 400)}", pickers.explain(each.target))
        for each in found.reports
    ]
    footer = answers.footer(_cluster_of(look), asked_by, look.extent.world.unread, "")
    return Message(headline, [section(f"*{headline}*"), *rows, footer])


def _cluster_of(look: Look) -> str:
    return look.report.place.naming(look.report.target.cluster)


def _parts(look: Look, conversation_id: str | None, in_git: Sequence[Fix]) -> Iterator[Block]:
    report, fixes = look.report, look.report.fixes
    if conversation_id and fixes:
        live = (answers.fix_button(fix, n, conversation_id) for n, fix in enumerate(fixes[:MOST_BUTTONS]))
        yield actions(*answers.git_buttons(report, fixes[:MOST_BUTTONS], in_git, conversation_id), *live)
    for table in (prose.chain(report), prose.metric_table(report)):
        yield from [section(code(table, 1000))] if table else ()
    yield from [context(escape(basis, 600))] if (basis := prose.basis(report)) else ()
    for cause in brief.causes_of(report.findings):
        finding, others = cause.first, wording.names([each.subject.path for each in cause.others], 6)
        told = escape(" ".join([finding.summary, *finding.advice, f"Likewise {others}." * bool(others)]), 1300)
        yield section("\n".join(filter(None, [f"`{escape(finding.code, 80)}` {told}", _whole(list(finding.commands))])))
    yield from [section(code(launch, 1000))] if (launch := prose.timeline_table(report)) else ()
    yield from [context(escape(remarks, 450))] if (remarks := prose.remarks(report)) else ()
    for fix in fixes:
        lines = [f"*{escape(fix.summary, 120)}* → {escape(f'{fix.effect.text} {fix.risk}', 700)}"]
        lines += [f":warning: {escape(fix.reverted_by, 400)}"] if fix.reverted_by else []
        lines += filter(None, [_whole(yaml_diff(fix))])
        commands = _whole(prose.commands_for(fix, report.place)) or "The terminal's answer has its commands."
        yield section("\n".join([*lines, commands]))
    for each in report.metrics:
        groups = (
            f"{group}: {wording.names(names, 6)}" for group, names in each.pods.items() if names and group != "counted"
        )
        if left_out := "; ".join(groups):
            yield context(escape(f"Not counted for {each.metric}, {left_out}.", 700))
    if order := report.removed_first:
        turns = [tie[0] if len(tie) == 1 else f"any of {wording.names(tie)}" for tie in order[:4]]
        yield context(escape(f"Scale-in takes {', then '.join(turns)}{', …' if order[4:] else '.'}", 900))
    yield from (context(f"Note `{escape(note.code, 80)}` {escape(note.summary, 700)}") for note in report.notes)


def _whole(commands: list[str]) -> str:
    """Half a command would do harm."""
    return code(commands) if commands and len(code(commands)) <= LONGEST_COMMANDS else ""

"""Reports as Slack messages. Each part is capped, and findings give way, to keep the whole under Slack's size limit."""

from collections.abc import Sequence

from bot.commands import prose
from bot.commands.questions import ScanResult
from bot.slack.messages import pickers
from bot.slack.messages.blocks import (
    ROOM,
    Block,
    Message,
    actions,
    button,
    code,
    context,
    escape,
    mention,
    section,
    size_of,
)
from playbooks import wording
from playbooks.model.fix import Fix
from playbooks.model.report import Finding, Report, Verdict
from playbooks.model.unread import Unread
from playbooks.what_if.outcome import Outcome

MOST_FINDINGS = 4
MOST_FIXES = 4
MOST_NOTES = 2
MOST_ROWS = 20
LONGEST_COMMAND = 350
MARKS = {
    Verdict.HELD: ":red_circle:",
    Verdict.WAITING: ":hourglass_flowing_sand:",
    Verdict.FINE: ":white_check_mark:",
    Verdict.UNKNOWN: ":grey_question:",
}


def answer(
    report: Report, asked_by: str, conversation_id: str | None, remark: str = "", background: Sequence[str] = ()
) -> Message:
    """Without a conversation the fixes have no buttons, and `remark` says why. `background` is mrkdwn."""
    headline = escape(report.headline, 400)
    head = [section(f"{MARKS[report.verdict]} *{headline}*"), *remarked(background)]
    foot = footer(report.place.naming(report.target.cluster), asked_by, report.unread, remark)
    drafts = ([*head, *_body(report, conversation_id, most), foot] for most in range(MOST_FINDINGS, 0, -1))
    fitting = next((blocks for blocks in drafts if size_of(blocks) <= ROOM), None)
    return Message(headline, fitting or [*head[:1], *_body(report, conversation_id, 1), foot])


def _body(report: Report, conversation_id: str | None, most_findings: int) -> list[Block]:
    blocks = []
    if chain := prose.chain(report):
        blocks.append(section(code(chain, 500)))
    if table := prose.metric_table(report):
        blocks.append(section(code(table, 1000)))
    if basis := prose.basis(report):
        blocks.append(context(escape(basis, 600)))
    findings, fixes = prose.told(report), report.fixes[:MOST_FIXES]
    blocks += map(_finding, findings[:most_findings])
    if more := [finding.code for finding in findings[most_findings:]]:
        blocks.append(context(escape(f"Also: {wording.names(more, 10)}. Details has them.", 300)))
    if launch := prose.timeline_table(report):
        blocks.append(section(code(launch, 1000)))
    if remarks := prose.remarks(report):
        blocks.append(context(escape(remarks, 450)))
    blocks += map(_fix, fixes)
    offered = enumerate(fixes if conversation_id else ())
    buttons = [button(fix.summary, f"fix:{fix.kind}:{n}", f"{conversation_id}/{n}") for n, fix in offered]
    buttons.append(pickers.canned("Re-check", report.target, "again", "again"))
    blocks.append(actions(*buttons, pickers.canned("Details", report.target, "details", "details")))
    blocks += (context(escape(f"Note: {note.summary}", 300)) for note in report.notes[:MOST_NOTES])
    spare = {"fix": len(report.fixes) - MOST_FIXES, "note": len(report.notes) - MOST_NOTES}
    if left_out := [wording.plural(count, noun) for noun, count in spare.items() if count > 0]:
        blocks.append(context(f"Left out: {wording.names(left_out)}. Details has them."))
    return blocks


def scan_answer(result: ScanResult, cluster: str, asked_by: str, remark: str = "") -> Message:
    tally = escape(result.headline, 400)
    troubled = [report for report in result.reports if report.verdict is not Verdict.FINE]
    rows = [
        section(f"{MARKS[report.verdict]} {escape(report.headline, 400)}", pickers.explain(report.target))
        for report in troubled[:MOST_ROWS]
    ]
    more = f"{len(troubled) - MOST_ROWS} more are not fine: narrow the scan with -n." if troubled[MOST_ROWS:] else ""
    remark = " ".join(filter(None, (remark, more, result.caveat)))
    return Message(
        tally, [section(f"*{tally}*"), *rows, footer(result.place.naming(cluster), asked_by, result.gaps, remark)]
    )


def what_if_answer(outcome: Outcome, asked_by: str) -> Message:
    headline, table = escape(outcome.headline, 700), prose.metric_table(outcome)
    blocks = [section(f":crystal_ball: *{headline}*"), context(escape(" · ".join(outcome.changes), 700))]
    blocks += [section(escape(" ".join(outcome.of_the_past), 1000))] if outcome.backtest else []
    blocks += [section(code(table, 1500))] if table else []
    blocks += [section(escape(" ".join(outcome.remarks), 2000))] if outcome.remarks else []
    return Message(
        headline,
        [
            *blocks,
            footer(outcome.place.naming(outcome.target.cluster), asked_by, outcome.unread, "Nothing was changed."),
        ],
    )


def remarked(mrkdwn: Sequence[str]) -> list[Block]:
    return [context(*mrkdwn)] if mrkdwn else []


def _finding(finding: Finding) -> Block:
    lines = [escape(finding.summary, 600), escape(" ".join(finding.advice), 350)]
    # Half a command would do harm.
    fitting = (finding.commands[:count] for count in range(len(finding.commands), 0, -1))
    lines += [next((code(commands) for commands in fitting if len(code(commands)) <= LONGEST_COMMAND), "")]
    return section("\n".join(filter(None, lines)))


def _fix(fix: Fix) -> Block:
    text = f"*{escape(fix.summary, 120)}* → {escape(f'{fix.effect.text} {fix.risk}', 450)}"
    return section(f"{text}\n:warning: {escape(fix.reverted_by, 350)}" if fix.reverted_by else text)


def footer(cluster: str, asked_by: str, unread: Sequence[Unread], remark: str) -> Block:
    gaps = escape(" ".join(prose.gaps(unread)), 700)
    return context(gaps, escape(remark, 300), f"Cluster {escape(cluster, 400)} · asked by {mention(asked_by)}")

"""Reports as Slack messages. The caps on each part keep the whole under Slack's size limit."""

from collections.abc import Sequence

from bot.commands import prose
from bot.commands.questions import ScanResult
from bot.slack.blocks import Block, Message, actions, button, code, context, escape, mention, section
from playbooks import wording
from playbooks.model.fix import Fix
from playbooks.model.report import Finding, Report, Verdict
from playbooks.model.world import Unread

MOST_FINDINGS = 4
MOST_FIXES = 4
MOST_NOTES = 2
MOST_ROWS = 20
LONGEST_COMMAND = 350
_MARKS = {
    Verdict.HELD: ":red_circle:",
    Verdict.WAITING: ":hourglass_flowing_sand:",
    Verdict.FINE: ":white_check_mark:",
    Verdict.UNKNOWN: ":grey_question:",
}

_HELP = """*scalewhy explains why a workload isn't shrinking, and offers fixes that run only once approved.*
`{command} checkout` explains the HPA, workload or ScaledObject of that name.
`{command} deploy/checkout -n shop` says which one. `hpa/`, `sts/`, `rollout/` and `scaledobject/` work too.
`{command} scan -n shop` gives a verdict on every HPA there; without `-n`, on all of them.
Add `--cluster NAME` to ask another cluster. Configured: {clusters}."""


def help_message(command: str, clusters: Sequence[str]) -> Message:
    text = _HELP.format(command=escape(command, 40), clusters=escape(", ".join(clusters), 1000))
    return Message("How to ask scalewhy", [section(text)])


def answer(report: Report, asked_by: str, conversation_id: str | None, remark: str = "") -> Message:
    """Without a conversation there are no buttons, and `remark` says why."""
    headline = escape(report.headline, 400)
    blocks = [section(f"{_MARKS[report.verdict]} *{headline}*")]
    if table := prose.metric_table(report):
        blocks.append(section(code(table, 1000)))
    if basis := prose.basis(report):
        blocks.append(context(escape(basis, 300)))
    findings, fixes = prose.told(report), report.fixes[:MOST_FIXES]
    blocks += map(_finding, findings[:MOST_FINDINGS])
    if more := [finding.code for finding in findings[MOST_FINDINGS:]]:
        blocks.append(context(escape(f"Also: {wording.names(more, 10)}. The terminal's answer has them in full.", 300)))
    blocks += map(_fix, fixes)
    if fixes and conversation_id:
        buttons = (button(fix.summary, f"fix:{fix.kind}:{n}", f"{conversation_id}/{n}") for n, fix in enumerate(fixes))
        blocks.append(actions(*buttons))
    blocks += (context(escape(f"Note: {note.summary}", 300)) for note in report.notes[:MOST_NOTES])
    return Message(headline, [*blocks, _footer(report.target.cluster, asked_by, report.unread, remark)])


def scan_answer(result: ScanResult, cluster: str, asked_by: str) -> Message:
    tally = escape(result.headline)
    troubled = [report for report in result.reports if report.verdict is not Verdict.FINE]
    rows = [section(f"{_MARKS[report.verdict]} {escape(report.headline, 400)}") for report in troubled[:MOST_ROWS]]
    more = f"{len(troubled) - MOST_ROWS} more are not fine: narrow the scan with -n." if troubled[MOST_ROWS:] else ""
    return Message(tally, [section(f"*{tally}*"), *rows, _footer(cluster, asked_by, result.gaps, more)])


def _finding(finding: Finding) -> Block:
    lines = [escape(finding.summary, 600), escape(" ".join(finding.advice), 350)]
    # Half a command would do harm.
    lines += [code([command]) for command in finding.commands[:1] if len(code([command])) <= LONGEST_COMMAND]
    return section("\n".join(filter(None, lines)))


def _fix(fix: Fix) -> Block:
    text = f"*{escape(fix.summary, 120)}* → {escape(f'{fix.effect.text} {fix.risk}', 300)}"
    return section(f"{text}\n:warning: {escape(fix.reverted_by, 350)}" if fix.reverted_by else text)


def _footer(cluster: str, asked_by: str, unread: Sequence[Unread], remark: str) -> Block:
    gaps = escape(" ".join(prose.gaps(unread)), 700)
    return context(gaps, escape(remark, 300), f"Cluster {escape(cluster)} · asked by {mention(asked_by)}")

"""Reports as Slack messages. Each part is capped, and findings give way, to keep the whole under Slack's size limit."""

import html
import json
from collections.abc import Sequence

from bot.commands import prose
from bot.commands.audit import audit_line
from bot.commands.questions import ScanResult
from bot.slack.blocks import Block, Message, actions, button, code, context, escape, line, mention, section, whole_code
from bot.store.audit import AuditEntry
from bot.store.records import SavedConsole
from playbooks import wording
from playbooks.model.fix import Fix
from playbooks.model.report import Finding, Report, Verdict
from playbooks.model.unread import Unread

ROOM = 12_000  # characters of blocks
MOST_FINDINGS = 4
MOST_FIXES = 4
MOST_NOTES = 2
MOST_ROWS = 20
LONGEST_COMMAND = 350
LONGEST_CONSOLE = 8000
_MARKS = {
    Verdict.HELD: ":red_circle:",
    Verdict.WAITING: ":hourglass_flowing_sand:",
    Verdict.FINE: ":white_check_mark:",
    Verdict.UNKNOWN: ":grey_question:",
}

_HELP = """*scalewhy explains why a workload isn't shrinking, and offers fixes that run only once approved.*
`{command} checkout` explains the HPA, workload or ScaledObject of that name.
`{command} deploy/checkout -n shop` says which one. `hpa/`, `sts/`, `rollout/` and `scaledobject/` work too.
`{command} asg/workers` or an instance id explains why a group doesn't shrink, or its instances don't come up.
`{command} node/NAME`, `nodepool/NAME` or `nodeclaim/NAME` explains why a node stays.
`{command} pod/train-x7k -n ml` explains why no node comes for a pending pod.
`{command} scan -n shop` gives a verdict on every HPA there; without `-n`, on every HPA, node and group.
`{command} label node/NAME key=value`, `grace TARGET 900` and `abandon INSTANCE|GROUP` post a card to approve.
`{command} console i-0123456789abcdef0` shows you the console output that was saved before a fix ended that instance.
`{command} audit` shows you who proposed, approved and changed what.
Add `--cluster NAME` to ask another cluster. Configured: {clusters}."""


def help_message(command: str, clusters: Sequence[str]) -> Message:
    text = _HELP.format(command=escape(command, 40), clusters=escape(", ".join(clusters), 1000))
    return Message("How to ask scalewhy", [section(text)])


def console_message(saved: SavedConsole) -> Message:
    title = escape(f"Console output of {saved.instance.name} ({saved.group}), saved {saved.at:%Y-%m-%d %H:%M} UTC", 400)
    # Escaping may make it five times as long.
    tail = html.escape(saved.output, quote=False)[-LONGEST_CONSOLE:]
    is_cut = len(tail) == LONGEST_CONSOLE
    lines = html.unescape(tail).splitlines()[is_cut:] or ["(it was empty)"]
    cut = [context("This is its end. Redis holds all of it.")] if is_cut else []
    return Message(title, [section(f"*{title}*"), *whole_code(lines), *cut])


def audit_message(cluster: str, newest_first: Sequence[AuditEntry]) -> Message:
    if not newest_first:
        return line(f"The audit trail of cluster {cluster} has nothing recent for this channel.")
    title = escape(f"The newest audit entries of cluster {cluster}, in UTC")
    rows = [section(escape(audit_line(entry), 400)) for entry in newest_first]
    return Message(title, [section(f"*{title}*"), *rows, context("`scalewhy audit` in a terminal has all, in full.")])


def answer(report: Report, asked_by: str, conversation_id: str | None, remark: str = "") -> Message:
    """Without a conversation there are no buttons, and `remark` says why."""
    drafts = [_answer(report, asked_by, conversation_id, remark, most) for most in range(MOST_FINDINGS, 0, -1)]
    return next((each for each in drafts if len(json.dumps(each.blocks, ensure_ascii=False)) <= ROOM), drafts[-1])


def _answer(report: Report, asked_by: str, conversation_id: str | None, remark: str, most_findings: int) -> Message:
    headline = escape(report.headline, 400)
    blocks = [section(f"{_MARKS[report.verdict]} *{headline}*")]
    if chain := prose.chain(report):
        blocks.append(section(code(chain, 500)))
    if table := prose.metric_table(report):
        blocks.append(section(code(table, 1000)))
    if basis := prose.basis(report):
        blocks.append(context(escape(basis, 600)))
    findings, fixes = prose.told(report), report.fixes[:MOST_FIXES]
    blocks += map(_finding, findings[:most_findings])
    if more := [finding.code for finding in findings[most_findings:]]:
        blocks.append(context(escape(f"Also: {wording.names(more, 10)}. The terminal's answer has them in full.", 300)))
    if launch := prose.timeline_table(report):
        blocks.append(section(code(launch, 1000)))
    if remarks := prose.remarks(report):
        blocks.append(context(escape(remarks, 450)))
    blocks += map(_fix, fixes)
    if fixes and conversation_id:
        buttons = (button(fix.summary, f"fix:{fix.kind}:{n}", f"{conversation_id}/{n}") for n, fix in enumerate(fixes))
        blocks.append(actions(*buttons))
    blocks += (context(escape(f"Note: {note.summary}", 300)) for note in report.notes[:MOST_NOTES])
    spare = {"fix": len(report.fixes) - MOST_FIXES, "note": len(report.notes) - MOST_NOTES}
    if left_out := [wording.plural(count, noun) for noun, count in spare.items() if count > 0]:
        blocks.append(context(f"Left out: {wording.names(left_out)}. The terminal's answer has all."))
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
    fitting = (finding.commands[:count] for count in range(len(finding.commands), 0, -1))
    lines += [next((code(commands) for commands in fitting if len(code(commands)) <= LONGEST_COMMAND), "")]
    return section("\n".join(filter(None, lines)))


def _fix(fix: Fix) -> Block:
    text = f"*{escape(fix.summary, 120)}* → {escape(f'{fix.effect.text} {fix.risk}', 300)}"
    return section(f"{text}\n:warning: {escape(fix.reverted_by, 350)}" if fix.reverted_by else text)


def _footer(cluster: str, asked_by: str, unread: Sequence[Unread], remark: str) -> Block:
    gaps = escape(" ".join(prose.gaps(unread)), 700)
    return context(gaps, escape(remark, 300), f"Cluster {escape(cluster)} · asked by {mention(asked_by)}")

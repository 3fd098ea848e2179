"""Reports as terminal text."""

import shutil
import textwrap

import typer

from bot.commands import history_prose, prose
from bot.commands.questions import ScanResult
from bot.commands.yaml_diff import yaml_diff
from bot.doctor.results import Result, Status, summary_of
from playbooks import wording
from playbooks.history.account import History
from playbooks.model.place import Place
from playbooks.model.report import Finding, Report, Verdict
from playbooks.savings.plan import Saving, Savings
from playbooks.what_if.outcome import Outcome

MOST_PERIODS, MOST_HAPPENINGS = 30, 15
_COLOURS = {Verdict.HELD: "red", Verdict.WAITING: "yellow", Verdict.FINE: "green", Verdict.UNKNOWN: "magenta"}


def printable(text: str) -> str:
    """Text from a cluster must not steer the terminal."""
    return "".join(char if char.isprintable() else " " if char.isspace() else "?" for char in text)


def report_text(report: Report, footer: str) -> str:
    parts = [_time_warning(report.place), typer.style(_wrap(report.headline), fg=_COLOURS[report.verdict], bold=True)]
    parts.append("\n".join(f"  {printable(row)}" for row in prose.chain(report)))
    table = [f"  {printable(row)}" for row in prose.metric_table(report)]
    parts.append("\n".join(filter(None, [*table, _wrap(prose.basis(report), "  ")])))
    parts += [_paragraph(finding) for finding in prose.told(report)]
    launch = [f"  {printable(row)}" for row in prose.timeline_table(report)]
    parts += ["\n".join(launch), _wrap(prose.remarks(report))]
    for number, fix in enumerate(report.fixes, 1):
        lines = [typer.style(_wrap(f"Fix {number}: {fix.summary} → {fix.effect.text}"), bold=True)]
        lines += [_wrap(text, "  ") for text in (f"Risk: {fix.risk}", fix.reverted_by) if text]
        lines += [f"    {printable(line)}" for line in yaml_diff(fix)]
        parts.append("\n".join([*lines, *map(_command, prose.commands_for(fix, report.place))]))
    parts += [_wrap(f"Note: {note.summary}") for note in report.notes]
    parts.append(typer.style("\n".join(_wrap(line) for line in (*prose.gaps(report.unread), footer)), dim=True))
    return "\n\n".join(filter(None, parts))


def scan_text(result: ScanResult, footer: str) -> str:
    rows = [
        typer.style(f"{report.verdict:8}", fg=_COLOURS[report.verdict]) + _wrap(report.headline, " " * 8).lstrip()
        for report in result.reports
    ]
    closing = "\n".join(_wrap(line) for line in (*prose.gaps(result.gaps), result.caveat, footer) if line)
    tally = typer.style(printable(result.headline), bold=True)
    parts = _time_warning(result.place), tally, "\n".join(rows), typer.style(closing, dim=True)
    return "\n\n".join(filter(None, parts))


def outcome_text(outcome: Outcome, footer: str) -> str:
    parts = (
        _time_warning(outcome.place),
        typer.style(_wrap(outcome.headline), bold=True),
        "\n".join(f"  {printable(change)}" for change in outcome.changes),
        "\n".join(f"  {printable(row)}" for row in prose.metric_table(outcome)),
        "\n".join(map(_wrap, outcome.of_the_past)),
        "\n".join(map(_wrap, outcome.remarks)),
        typer.style("\n".join(map(_wrap, (*prose.gaps(outcome.unread), f"{footer} Nothing was changed."))), dim=True),
    )
    return "\n\n".join(filter(None, parts))


def history_text(found: History, footer: str) -> str:
    periods = [
        typer.style(f"{verdict:8}", fg=_COLOURS[verdict]) + _wrap(told, " " * 8).lstrip()
        for verdict, told in history_prose.periods(found, MOST_PERIODS)
    ]
    closing = history_prose.totals(found, MOST_PERIODS, MOST_HAPPENINGS), *prose.gaps(found.unread), footer
    parts = (
        typer.style(_wrap(found.headline), bold=True),
        "\n".join(periods),
        "\n".join(map(_wrap, history_prose.happenings(found, MOST_HAPPENINGS))),
        "\n".join(history_prose.bars(found, 60)),
        typer.style("\n".join(map(_wrap, closing)), dim=True),
    )
    return "\n\n".join(filter(None, parts))


def savings_text(plan: Savings, footer: str) -> str:
    def row(label: str, step: Saving) -> str:
        nodes = wording.names([*step.frees, *step.swaps], 6)
        lines = [f"{label:4}{_wrap(step.summary, ' ' * 4).lstrip()}", _wrap(nodes, " " * 4)]
        return "\n".join([lines[0], typer.style(lines[1], dim=True)])

    further = ["Beyond that, by hand, and at most:", *(row("-", each) for each in plan.further)] if plan.further else []
    closing = prose.namespace_totals(plan), *plan.remarks, *prose.gaps(plan.unread), f"{footer} Nothing was changed."
    parts = (
        _time_warning(plan.place),
        typer.style(_wrap(plan.headline), bold=True),
        "\n".join(row(f"{number}.", each) for number, each in enumerate(plan.steps, 1)),
        "\n".join(further),
        typer.style("\n".join(_wrap(each) for each in closing if each), dim=True),
    )
    return "\n\n".join(filter(None, parts))


def doctor_text(results: list[Result]) -> str:
    colours = {Status.OK: "green", Status.WARNING: "yellow", Status.FAILED: "red"}
    lines, area = [typer.style(summary_of(results), bold=True)], ""
    for each in results:
        lines += ["", typer.style(printable(area := each.area), bold=True)] if each.area != area else []
        lines.append(
            typer.style(f"  {each.status:9}", fg=colours[each.status]) + _wrap(each.finding, " " * 11).lstrip()
        )
        lines += [_wrap(f"→ {each.remedy}", " " * 11)] if each.remedy else []
    return "\n".join(lines)


def _time_warning(place: Place) -> str:
    warning = prose.time_warning(place)
    return typer.style(_wrap(warning), fg="yellow") if warning else ""


def _paragraph(finding: Finding) -> str:
    return "\n".join(
        [_wrap(finding.summary), *(_wrap(each) for each in finding.advice), *map(_command, finding.commands)]
    )


def _command(command: str) -> str:
    return f"  $ {printable(command)}"  # never wrapped, so that it can be pasted


def _wrap(text: str, indent: str = "") -> str:
    width = min(110, shutil.get_terminal_size((110, 0)).columns)
    wrapper = textwrap.TextWrapper(width, indent, indent, break_long_words=False, break_on_hyphens=False)
    return wrapper.fill(printable(text))

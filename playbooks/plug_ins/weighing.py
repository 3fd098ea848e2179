"""Plug-ins' findings in a report. They can make an answer worse, never better."""

from collections.abc import Sequence
from dataclasses import replace

from playbooks.model.kinds import Ref
from playbooks.model.report import Finding, Report, Role, Verdict
from playbooks.model.unread import Unread
from playbooks.verdicts import end_of_wait, verdict_of, with_useful_fixes


def with_findings(report: Report, found: Sequence[Finding]) -> Report:
    report = replace(report, notes=(*report.notes, *(each for each in found if each.role is Role.NOTE)))
    added = sorted((each for each in found if each.role is not Role.NOTE), key=lambda each: each.role)
    if not added:
        return report
    # The sort is stable: among findings that weigh the same, the built-in ones come first.
    findings = with_useful_fixes(sorted([*report.findings, *added], key=lambda each: each.role))
    report, first = replace(report, findings=tuple(findings)), added[0]
    if report.verdict is Verdict.FINE or (first.role is Role.HOLDS and report.verdict is not Verdict.HELD):
        chain = tuple(replace(link, holds=False) for link in report.chain)  # the mark is the leading finding's
        ends_at = end_of_wait(added) if first.role is Role.WAITS else None
        return replace(report, verdict=verdict_of(first), headline=first.headline, ends_at=ends_at, chain=chain)
    if report.verdict is Verdict.WAITING:
        ours, theirs = report.ends_at, end_of_wait(added)
        return replace(report, ends_at=max(ours, theirs) if ours and theirs else None)
    return report


def playbook_report(target: Ref, found: Sequence[Finding], unread: Sequence[Unread]) -> Report:
    """What wasn't read must not pass for fine."""
    if unread:
        verdict, headline = Verdict.UNKNOWN, f"Can't tell what holds {target}: {unread[0].source} couldn't be read."
    else:
        verdict, headline = Verdict.FINE, f"{target} is fine: its playbook found nothing that holds it."
    return with_findings(Report(target, verdict, headline, None, (), (), tuple(unread)), found)

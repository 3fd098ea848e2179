"""Reports in their public JSON form. Keys may be added here, never renamed or removed."""

import json
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

import msgspec

from bot.commands.prose import commands_for, time_warning
from bot.commands.questions import ScanResult
from playbooks.model.fix import Fix
from playbooks.model.place import Place
from playbooks.model.report import Finding, Report
from playbooks.model.unread import Unread

VERSION = 1


def report_json(report: Report) -> str:
    return dump(_report(report))


def scan_json(result: ScanResult) -> str:
    reports, unread = [*map(_report, result.reports)], [*map(unread_keys, result.gaps)]
    return dump({"version": VERSION, **place_keys(result.place), "reports": reports, "unread": unread})


def place_keys(place: Place) -> dict[str, str | None]:
    return {"warning": time_warning(place) or None, "context": place.context or None}


def _report(report: Report) -> dict[str, Any]:
    return {
        "version": VERSION,
        **place_keys(report.place),
        "cluster": report.target.cluster,
        "target": str(report.target),
        "verdict": report.verdict,
        "wants": report.wants,
        "summary": report.headline,
        "ends_at": report.ends_at,
        "monthly_cost": report.monthly_cost,
        "findings": [_finding(each, report.place) for each in report.findings],
        "notes": [_finding(each, report.place) for each in report.notes],
        "metrics": [*map(vars, report.metrics)],
        "overview": report.overview,
        "chain": [*map(vars, report.chain)],
        "timeline": asdict(report.timeline) if report.timeline else None,
        "forecast": {
            "replicas": report.forecast_replicas,
            "final_replicas": report.settles_at,
            "removed_first": report.removed_first,
        },
        "unread": [*map(unread_keys, report.unread)],
    }


def _finding(finding: Finding, place: Place) -> dict[str, Any]:
    return {
        "code": finding.code,
        "subject": str(finding.subject),
        "summary": finding.summary,
        "facts": finding.facts,
        "fixes": [fix_keys(each, place) for each in finding.fixes],
        "advice": finding.advice,
        "commands": finding.commands,
    }


def fix_keys(fix: Fix, place: Place) -> dict[str, Any]:
    return {
        "kind": fix.kind,
        "summary": fix.summary,
        "effect": fix.effect.text,
        "risk": fix.risk,
        "reverted_by": fix.reverted_by or None,
        "change": fix.change,
        "commands": commands_for(fix, place),
    }


def unread_keys(unread: Unread) -> dict[str, str]:
    return {"source": unread.source, "reason": unread.reason, "lacks": unread.lacks}


def dump(value: object) -> str:
    def timestamp(time: datetime) -> str:
        return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    return msgspec.json.format(json.dumps(value, default=timestamp))  # json's own indenting is five times slower

"""Faults for scripts, for GitHub's annotations, and as SARIF 2.1."""

from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from urllib.parse import quote

from bot.commands.as_json import VERSION, dump
from bot.commands.lint import Fault
from playbooks.judge.registry import RULES


def as_json(faults: Sequence[Fault]) -> str:
    """Keys may be added here, never renamed or removed."""
    return dump({"version": VERSION, "findings": [*map(asdict, faults)]})


def for_github(faults: Sequence[Fault]) -> str:
    return "\n".join(
        f"::{each.severity} file={_property(each.file)},line={each.line},title={each.code}::"
        + _message(f"{each.subject}: {each.summary}")
        for each in faults
    )


def as_sarif(faults: Sequence[Fault]) -> str:
    rules = [{"id": code, "fullDescription": {"text": RULES[code].manual}} for code in sorted({e.code for e in faults})]
    results = [
        {
            "ruleId": each.code,
            "level": each.severity,
            "message": {"text": f"{each.subject}: {each.summary}"},
            "locations": [
                {
                    "physicalLocation": {
                        "artifactLocation": {"uri": quote(each.file)},
                        "region": {"startLine": each.line},
                    }
                }
            ],
        }
        for each in faults
    ]
    tool = {"driver": {"name": "scalewhy", "version": version("scalewhy"), "rules": rules}}
    return dump({"version": "2.1.0", "runs": [{"tool": tool, "results": results}]})


def _message(text: str) -> str:
    """A line break would start a workflow command of its own."""
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(text: str) -> str:
    return _message(text).replace(":", "%3A").replace(",", "%2C")

"""What a check found, and what to do about it."""

import json
from collections import Counter
from dataclasses import asdict, dataclass
from enum import StrEnum, auto

from playbooks import wording


class Status(StrEnum):
    OK = auto()
    WARNING = auto()
    FAILED = auto()


@dataclass(frozen=True)
class Result:
    status: Status
    finding: str
    remedy: str = ""
    area: str = ""


def ok(finding: str) -> Result:
    return Result(Status.OK, finding)


def warning(finding: object, remedy: str) -> Result:
    return Result(Status.WARNING, str(finding), remedy)


def failed(finding: object, remedy: str) -> Result:
    return Result(Status.FAILED, str(finding), remedy)


def summary_of(results: list[Result]) -> str:
    counts = Counter(each.status for each in results)
    warnings = f", with {wording.plural(counts[Status.WARNING], 'warning')}" if counts[Status.WARNING] else ""
    if areas := list(dict.fromkeys(each.area for each in results if each.status is Status.FAILED)):
        return f"{wording.plural(counts[Status.FAILED], 'check')} failed, in {wording.names(areas)}."
    return f"scalewhy is ready{warnings}."


def results_json(results: list[Result]) -> str:
    return json.dumps({"version": 1, "summary": summary_of(results), "checks": [*map(asdict, results)]}, indent=2)

"""The logs of Cluster Autoscaler, as klog's text or as JSON, and of Karpenter, which is JSON."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from playbooks.model.autoscaler_reports import LogLine
from playbooks.model.secrets import redact
from playbooks.views.autoscaler.logs import MOST_REMEMBERED

LONGEST_LINE = 2000
LONGEST_RECORD = 20_000  # of JSON, which can't be read once it is cut
_COLOUR = re.compile(r"\x1b\[[\d;]*m|\0")
# kubectl may put a pod's name or a timestamp in front, and grep a file's name or a line's number.
_KLOG = re.compile(r"(?:^|[\s:-])([IWEF])(\d\d)(\d\d) (\d\d):(\d\d):(\d\d)\.\d+\s+\d+ (\S{1,80}\.go:\d+\] .*)")
_RECORD = re.compile(r'\{"(?:level|ts)":.*')
_LINE_NUMBER = re.compile(r"^(?:\S{1,200}?[:-])??\d+[:-]|^--$")
_redacted = lru_cache(MOST_REMEMBERED)(redact)
_KARPENTERS_OBJECTS = ("Pod", "Node", "NodeClaim", "NodePool")


def is_log(text: str, within: int = 50) -> bool:
    """Whether one of that many first lines is a controller's."""
    if ".go:" not in text and '"logger":' not in text:
        return False
    return any(_parsed(_plain(line), datetime.now(UTC)) for line in text.splitlines()[:within])


def log_lines(text: str, now: datetime) -> Iterator[LogLine]:
    """An error of the AWS SDK goes on over lines that have no header, and those are joined to it."""
    lines: list[LogLine] = []
    for written in map(_plain, text.splitlines()):
        if line := _parsed(written, now):
            lines.append(line)
        elif lines and lines[-1].is_error and not lines[-1].is_karpenters and len(lines[-1].text) < LONGEST_LINE:
            rest = _LINE_NUMBER.sub("", written[:LONGEST_LINE]).strip()
            lines[-1] = replace(lines[-1], text=f"{lines[-1].text} {rest}".rstrip())
    return (replace(line, text=_redacted(line.text[:LONGEST_LINE])) for line in lines)


def as_text(line: LogLine) -> str:
    """In a form that `log_lines` reads back."""
    time = line.time.astimezone(UTC)
    if not line.is_karpenters:
        return f"{'E' if line.is_error else 'I'}{time:%m%d %H:%M:%S}.000000 1 {line.text}"
    record = {"level": "ERROR" if line.is_error else "INFO", "time": time.isoformat(), "logger": "controller"}
    return json.dumps(record | {"controller": line.origin, "message": line.message})


def _parsed(written: str, now: datetime) -> LogLine | None:
    with suppress(ValueError, TypeError, OverflowError, OSError, RecursionError):
        if found := _KLOG.search(written[:LONGEST_LINE]):
            return _from_klog(found, now)
        if found := _RECORD.search(written):
            record = json.loads(found[0])
            return _from_karpenter(record) if "level" in record else _from_json_klog(record)
    return None


def _from_klog(found: re.Match[str], now: datetime) -> LogLine:
    """klog writes no year or zone, and the autoscaler's image runs in UTC."""
    month, day, hour, minute, second = map(int, found.groups()[1:6])
    time = datetime(now.year, month, day, hour, minute, second, tzinfo=UTC)
    time = time.replace(year=now.year - 1) if time > now + timedelta(days=2) else time
    return LogLine(time, found[7], is_error=found[1] in "EF")


def _from_json_klog(record: dict[str, Any]) -> LogLine | None:
    """With --logging-format=json the time is in milliseconds, and only errors have no verbosity."""
    if ".go:" not in str(record.get("caller")):
        return None
    message = _one_line(record.get("msg"), record.get("err"))
    text = f"{str(record['caller']).rpartition('/')[2]}] {message}"
    return LogLine(datetime.fromtimestamp(record["ts"] // 1000, UTC), text, is_error="v" not in record)


def _from_karpenter(record: dict[str, Any]) -> LogLine | None:
    if not str(record.get("logger")).startswith("controller") or "message" not in record or "time" not in record:
        return None
    objects = ((kind, record[kind]) for kind in _KARPENTERS_OBJECTS if isinstance(record.get(kind), dict))
    named = "".join(f" ({kind}={_path(about)})" for kind, about in objects)
    text = f"{_one_line(record.get('controller'))}] {_one_line(record['message'], record.get('error'))}{named}"
    time = datetime.fromisoformat(record["time"]).astimezone(UTC)
    return LogLine(time, text, is_error=record["level"] == "ERROR", is_karpenters=True)


def _path(about: dict[str, Any]) -> str:
    return "/".join(str(about[key]) for key in ("namespace", "name") if about.get(key))


def _one_line(*parts: object) -> str:
    return ": ".join(" ".join(str(part).split()) for part in parts if part)


def _plain(line: str) -> str:
    """Less a log viewer's colours and a web page's spaces."""
    return _COLOUR.sub("", line[:LONGEST_RECORD]).replace("\u00a0", " ").rstrip()

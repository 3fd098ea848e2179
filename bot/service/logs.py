"""The bot's log: a JSON object a line, or text, and never a secret."""

import json
import logging
import sys
from datetime import UTC, datetime
from typing import Any

from playbooks.model.secrets import redact


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line: dict[str, Any] = {"time": time, "level": record.levelname.lower(), "logger": record.name}
        line |= {"thread": record.threadName, "message": redact(record.getMessage())}
        if record.name == "bot.audit":
            line |= {"message": "audit", "entry": _redacted(json.loads(record.getMessage()))}
        if record.exc_info:
            line["exception"] = redact(self.formatException(record.exc_info))
        return json.dumps(line)


def start_logging(form: str | None) -> None:
    handler, is_text = logging.StreamHandler(), form == "text" if form else sys.stderr.isatty()
    handler.setFormatter(_Text("%(asctime)s %(levelname)s %(name)s: %(message)s") if is_text else _Json())
    # Below WARNING, Slack's libraries log whole payloads.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("bot").setLevel(logging.INFO)
    logging.getLogger("botocore.credentials").setLevel(logging.ERROR)  # it adds a traceback to what the answer says
    logging.getLogger("dramatiq").setLevel(logging.ERROR)  # it repeats that Redis is down
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns of every burst


def _redacted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _redacted(each) for key, each in value.items()}
    return [*map(_redacted, value)] if isinstance(value, list) else redact(value) if isinstance(value, str) else value

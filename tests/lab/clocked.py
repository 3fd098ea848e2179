"""`scalewhy serve` with its clock ahead by the seconds in a file, which a test rewrites."""

import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bot.cli.serving import serve_until_stopped
from bot.settings import load_settings


class Clock:
    def __init__(self, folder):
        self.path = folder / "clock"

    def now(self):
        return datetime.now(UTC) + timedelta(seconds=float(self.path.read_text()) if self.path.exists() else 0)

    def set(self, time):
        draft = self.path.with_suffix(".new")
        draft.write_text(str((time - datetime.now(UTC)).total_seconds()))
        draft.replace(self.path)

    def advance(self, **by):
        self.set(self.now() + timedelta(**by))


if __name__ == "__main__":
    serve_until_stopped(load_settings(Path(sys.argv[1])), clock=Clock(Path(sys.argv[2]).parent).now)

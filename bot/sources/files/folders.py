"""The files under a folder."""

import os
from pathlib import Path

from bot.errors import BadInput
from bot.sources.bundle.finding import READS_FOLDER

MOST_FILES = 100_000
_NEVER_SAVED_IN = ("node_modules", "__pycache__", "site-packages", READS_FOLDER)
_NEVER_SAVED_AS = (".md", "~", ".bak", ".orig")


def files_under(folder: Path) -> list[Path]:
    """Links to folders aren't followed, so they can't loop. Pipes and devices, which would block, are left out."""
    found: list[Path] = []
    waiting, seen = [folder], 0
    while waiting:
        here = waiting.pop()
        if here != folder and not os.access(here, os.R_OK | os.X_OK):
            continue
        with os.scandir(here) as entries:
            for entry in entries:
                if (seen := seen + 1) > MOST_FILES:
                    raise BadInput(f"{folder} holds more than {MOST_FILES:,} files; name the folder that you saved to.")
                if entry.name.startswith(".") or entry.name in _NEVER_SAVED_IN:
                    continue
                path = Path(entry.path)
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(path)
                elif not entry.name.endswith(_NEVER_SAVED_AS) and path.is_file():
                    found.append(path)
    return sorted(found)

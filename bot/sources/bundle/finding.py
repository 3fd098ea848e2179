"""Tells a bundle from other saved files, without the imports that opening one takes."""

from collections.abc import Sequence
from pathlib import Path

from bot.errors import BadInput

MANIFEST = "scalewhy-manifest.json"


def bundle_among(paths: Sequence[str]) -> Path | None:
    found = next(filter(None, (_bundle_at(Path(path)) for path in paths if path != "-")), None)
    if found and len(paths) > 1:
        raise BadInput(f"{found} is a bundle, which can't be mixed with other files. Give it to --from alone.")
    return found


def _bundle_at(path: Path) -> Path | None:
    try:
        if not path.is_file():  # a look into a pipe would use it up
            return path if (path / MANIFEST).exists() else None
        if path.name == MANIFEST:
            return path.parent
        with path.open("rb") as file:
            return path if file.read(4) == b"PK\x03\x04" else None
    except (OSError, ValueError):
        return None  # the file reader says what is wrong with it

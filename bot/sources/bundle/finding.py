"""Tells a bundle from other saved files, without the imports that opening one takes."""

from collections.abc import Sequence
from pathlib import Path

from bot.errors import BadInput

MANIFEST = "scalewhy-manifest.json"
READS_FOLDER = "scalewhy-reads"


def bundle_among(paths: Sequence[str]) -> Path | None:
    found = next(filter(None, (_bundle_at(Path(path)) for path in paths if path != "-")), None)
    if found and len(paths) > 1:
        what = "a bundle, which" if found.is_dir() else "a zip. Unpack it, unless it is a bundle, which"
        raise BadInput(f"{found} is {what} can't be mixed with other files: give that to --from alone.")
    return found


def files_beside(bundle: Path) -> list[str]:
    """As `--save` leaves them in a folder that was in use."""
    names = (each.name for each in bundle.glob("[!.]*") if each.suffix != ".md") if bundle.is_dir() else ()
    return sorted(set(names) - {MANIFEST, READS_FOLDER})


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

"""`patch`: a fix as the smallest edit of its source."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from bot.errors import BadInput
from bot.sources.git import programs
from bot.sources.git.charts import Values
from bot.sources.git.editing import FileEdit, edits_for, patches_of, source_in
from bot.sources.git.programs import Declined
from playbooks import wording
from playbooks.model.fix import Fix
from playbooks.model.report import Report
from playbooks.model.world import World
from playbooks.views.workload.deployers import release_names


def patch(world: World, report: Report, kind: str, folder: Path, values: Sequence[Path]) -> tuple[Fix, list[FileEdit]]:
    """Without a kind, the first of the answer's fixes that the source can take."""
    fixes = [fix for fix in report.fixes if kind in ("", fix.kind)]
    if not fixes:
        offered = wording.names(list(dict.fromkeys(fix.kind for fix in report.fixes)), 8)
        raise BadInput(
            f"{kind} isn't among its fixes: {offered}." if offered else f"There is no fix to make. {report.headline}"
        )
    layers = [Values((each if each.exists() else folder / each).resolve()) for each in values]
    refusals = []
    for fix in fixes:
        try:
            patches = patches_of(fix)
            source = source_in(folder.resolve(), patches[0].ref, layers, release_names(world, patches[0].ref))
            return fix, edits_for(source, patches)
        except Declined as refusal:
            refusals.append(str(refusal))
    raise BadInput(f"Nothing was changed. {' '.join(dict.fromkeys(refusals))}")


def as_diff(edits: Sequence[FileEdit], folder: Path) -> str:
    """Its paths are from the repository's root, as `git apply` takes them."""
    root = _root_of(folder.resolve()) or folder.resolve()
    return "".join(each.diff(os.path.relpath(each.file, root)) for each in edits)


def write(edits: Sequence[FileEdit]) -> None:
    for each in edits:
        _check_is_clean(each.file)
    for each in edits:
        draft = each.file.with_name(f".{each.file.name}.scalewhy")
        try:
            draft.write_bytes(each.after.encode())
            shutil.copymode(each.file, draft)
            draft.replace(each.file)
        except OSError as error:
            draft.unlink(missing_ok=True)
            raise BadInput(f"{each.file} can't be written: {error.strerror}.") from None


def _check_is_clean(file: Path) -> None:
    if not os.access(file, os.W_OK):
        raise BadInput(f"{file} is read-only, so nothing was changed.")
    words = "-c", "core.fsmonitor=false", "status", "--porcelain", "--untracked-files=no", "--", file.name
    if _root_of(file) and programs.run("git", *words, folder=file.parent, variables=os.environ):
        raise BadInput(f"{file} has changes that aren't committed, so nothing was changed. Commit or stash them first.")


def _root_of(path: Path) -> Path | None:
    return next((each for each in (path, *path.parents) if (each / ".git").exists()), None)

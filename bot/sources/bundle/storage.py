"""A bundle's files in a folder or a zip."""

import io
import os
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO

from bot.errors import BadInput
from bot.sources.bundle.finding import MANIFEST, READS_FOLDER
from bot.sources.bundle.manifest import Files, read_manifest

MOST_BYTES = 512 * 2**20  # unpacked
_BROKEN_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


def read_files(path: Path) -> Files:
    try:
        if path.is_dir():
            return _read(str(path), lambda name: _open_plain(path / name))
        with zipfile.ZipFile(path) as archive:
            # One that was unpacked and zipped again has a folder on top.
            manifests = (name for name in archive.namelist() if name.rpartition("/")[2] == MANIFEST)
            if (manifest := min(manifests, key=len, default=None)) is None:
                raise BadInput(f"{path} is a zip, but no bundle. Unpack it, and give --from the folder.")
            return _read(str(path), lambda name: _open_packed(archive, manifest.removesuffix(MANIFEST) + name))
    except OSError as error:
        raise BadInput(f"Can't read {path}: {error.strerror or error}.") from None
    except _BROKEN_ZIP as error:
        raise BadInput(f"{path} is a zip that can't be unpacked: {error}") from None


def write_folder(files: Files, folder: Path) -> None:
    """Replaces an earlier bundle there, and touches nothing else."""
    _check_size(files)
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        earlier = _earlier(folder)
        taken = [name for name in files if name not in earlier and os.path.lexists(folder / name)]
        if taken := taken or [READS_FOLDER] * (folder / READS_FOLDER).is_symlink():
            raise BadInput(f"Can't save to {folder}: {taken[0]} is there, and is no part of a bundle.")
        (folder / READS_FOLDER).mkdir(0o700, exist_ok=True)
        for name in earlier:
            (folder / name).unlink(missing_ok=True)
        # The manifest is first, so that after a failure the next attempt knows which files are its own.
        for name, data in files.items():
            with os.fdopen(os.open(folder / name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.write(data)
    except FileExistsError as error:
        raise BadInput(f"Can't save to {folder}: {error.filename} is a file.") from None
    except OSError as error:
        raise BadInput(f"Can't save to {folder}: {error.strerror or error}.") from None


def zipped(files: Files) -> bytes:
    _check_size(files)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def _read(where: str, open_file: Callable[[str], IO[bytes] | None]) -> Files:
    """Only what the manifest names, and nothing is unpacked to disk."""
    room = MOST_BYTES

    def read(name: str) -> bytes:
        nonlocal room
        if (file := open_file(name)) is None:
            raise BadInput(f"{where}: the bundle is incomplete: it lacks {name}.")
        chunks = []
        with file:
            while room >= 0 and (chunk := file.read(2**20)):
                room -= len(chunk)
                chunks.append(chunk)
        if room < 0:
            raise BadInput(f"{where}: a bundle may hold {MOST_BYTES // 2**20} MiB unpacked, and this one has more.")
        return b"".join(chunks)

    manifest = read(MANIFEST)
    return {MANIFEST: manifest, **{name: read(name) for name in read_manifest(manifest, where).files}}


def _open_plain(path: Path) -> IO[bytes] | None:
    return path.open("rb") if path.is_file() else None


def _open_packed(archive: zipfile.ZipFile, name: str) -> IO[bytes] | None:
    try:
        member = archive.getinfo(name)
    except KeyError:
        return None
    # With the other methods, zipfile unpacks without a bound however little is asked for.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile("its compression is not deflate")
    return archive.open(member)


def _earlier(folder: Path) -> list[str]:
    if not (folder / MANIFEST).is_file():
        return []
    try:
        return [*read_manifest((folder / MANIFEST).read_bytes(), str(folder)).files, MANIFEST]
    except BadInput:
        raise BadInput(f"Can't save to {folder}: its {MANIFEST} is not one that this scalewhy can replace.") from None


def _check_size(files: Files) -> None:
    if sum(map(len, files.values())) > MOST_BYTES:
        raise BadInput(f"What this answer read is more than the {MOST_BYTES // 2**20} MiB that a bundle may hold.")

"""Runs git, helm and kustomize, with limits, and with nothing of our own environment."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from bot.errors import BadInput
from playbooks.model.secrets import redact

SECONDS = 60
LARGEST_FILE, LARGEST_OUTPUT, MOST_MEMORY = 500 * 2**20, 20 * 2**20, 2 * 2**30


class Declined(BadInput):
    """No edit of the source is known to give exactly the fix."""


class ProgramFailed(Declined):
    def __init__(self, message: str, *, was_cut_off: bool = False) -> None:
        super().__init__(message)
        self.was_cut_off = was_cut_off


def run(
    name: str, *words: str | Path, folder: Path, variables: Mapping[str, str] = {}, seconds: float = SECONDS
) -> str:
    """Without a PATH, a renderer can start no plug-in, and no git of its own."""
    if (program := shutil.which(name)) is None:
        raise Declined(f"{name} isn't installed, or not on the PATH.")
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        environment = {"HOME": home, "TMPDIR": home, "PATH": "", "LC_ALL": "C", **variables}
        process = subprocess.Popen(
            [program, *words],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=errors,
            process_group=0,
        )
        _limit(process.pid)
        try:
            process.wait(seconds)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            raise ProgramFailed(f"{name} took more than {seconds:g} seconds.", was_cut_off=True) from None
        if out.tell() > LARGEST_OUTPUT:
            raise ProgramFailed(f"{name} gave more than {LARGEST_OUTPUT // 2**20} MiB.")
        out.seek(0)
        errors.seek(0)
        if process.returncode:
            said = " ".join(errors.read(4000).decode(errors="replace").split()) or f"status {process.returncode}"
            raise ProgramFailed(f"{name} failed: {redact(said)[:500]}")
        return out.read().decode(errors="replace")


def _limit(pid: int) -> None:
    if sys.platform == "linux":
        with suppress(ProcessLookupError):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (LARGEST_FILE, LARGEST_FILE))
            resource.prlimit(pid, resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))

"""Installs the lab's programs from conda-forge into an ignored folder, on first use."""

import asyncio
import fcntl
import os
import sys
from functools import cache
from pathlib import Path

PREFIX = Path(__file__).parents[2] / ".lab"
SPECS = [
    "kubernetes-server=1.34",
    "kubernetes-client=1.34",
    "etcd=3",
    "redis-server=8",
    "kubernetes-helm=3",
    "prometheus",
]
GIT_SPECS = ["gitea=1", "kustomize=5"]  # apart, since the demo does without them
# The image's Python. It has builds of its own of the compiled packages, and borrows the rest from the tests' Python.
IMAGE_PYTHON_SPECS = ["python=3.13", "pydantic=2", "msgspec"]


class Unavailable(Exception):
    """This platform has no build of the programs."""


@cache
def install():
    _install(PREFIX, SPECS)


def program(name):
    install()
    return str(PREFIX / "bin" / name)


def path_with_git_programs():
    """A PATH with helm, kustomize, gitea and git."""
    install()
    _install(PREFIX / "git", GIT_SPECS)
    return os.pathsep.join([os.environ["PATH"], str(PREFIX / "git" / "bin"), str(PREFIX / "bin")])


def image_python():
    """In a prefix of its own, so that its libraries don't replace those of programs that are running."""
    prefix = PREFIX / "image-python"
    _install(prefix, IMAGE_PYTHON_SPECS)
    return str(prefix / "bin" / "python")


def _install(prefix, specs):
    if _is_installed(prefix, specs):
        return
    if sys.platform != "linux":
        raise Unavailable(f"the Kubernetes control plane is built for Linux only, and this is {sys.platform}")
    prefix.mkdir(parents=True, exist_ok=True)
    with (prefix / "install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # parallel test workers all get here at once
        if not _is_installed(prefix, specs):
            print(f"Installing {', '.join(specs)} into {PREFIX.name}/ ...", file=sys.stderr)
            asyncio.run(_solve_and_install(prefix, specs))
            (prefix / "installed.txt").write_text("\n".join(specs))


def _is_installed(prefix, specs):
    stamp = prefix / "installed.txt"
    return stamp.exists() and stamp.read_text().split() == specs


async def _solve_and_install(prefix, specs):
    import rattler
    from rattler.exceptions import SolverError

    # What is there stays as it is where it still fits, since it may be running.
    present = [rattler.PrefixRecord.from_path(path) for path in prefix.glob("conda-meta/*.json")]
    try:
        records = await rattler.solve(
            ["conda-forge"], specs, locked_packages=present, virtual_packages=rattler.VirtualPackage.detect()
        )
    except SolverError as error:
        raise Unavailable(f"conda-forge lacks the lab's programs for this platform: {error}") from None
    await rattler.install(records, prefix, show_progress=False)

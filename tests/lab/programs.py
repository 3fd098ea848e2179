"""Installs the lab's programs from conda-forge into an ignored folder, on first use."""

import asyncio
import fcntl
import sys
from functools import cache
from pathlib import Path

PREFIX = Path(__file__).parents[2] / ".lab"
SPECS = ["kubernetes-server=1.34", "kubernetes-client=1.34", "etcd=3", "redis-server=8", "kubernetes-helm=3"]
_STAMP = PREFIX / "installed.txt"


class Unavailable(Exception):
    """This platform has no build of the programs."""


@cache
def install():
    if _is_installed():
        return
    if sys.platform != "linux":
        raise Unavailable(f"the Kubernetes control plane is built for Linux only, and this is {sys.platform}")
    PREFIX.mkdir(exist_ok=True)
    with (PREFIX / "install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # parallel test workers all get here at once
        if not _is_installed():
            print(f"Installing {', '.join(SPECS)} into {PREFIX.name}/ ...", file=sys.stderr)
            asyncio.run(_solve_and_install())
            _STAMP.write_text("\n".join(SPECS))


def program(name):
    install()
    return str(PREFIX / "bin" / name)


def _is_installed():
    return _STAMP.exists() and _STAMP.read_text().split() == SPECS


async def _solve_and_install():
    import rattler

    # What is there stays as it is where it still fits, since it may be running.
    present = [rattler.PrefixRecord.from_path(path) for path in PREFIX.glob("conda-meta/*.json")]
    try:
        records = await rattler.solve(
            ["conda-forge"], SPECS, locked_packages=present, virtual_packages=rattler.VirtualPackage.detect()
        )
    except rattler.exceptions.SolverError as error:
        raise Unavailable(f"conda-forge has no control plane for this platform: {error}") from None
    await rattler.install(records, PREFIX, show_progress=False)

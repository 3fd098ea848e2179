"""Installs the lab's programs from conda-forge into an ignored folder, on first use."""

import asyncio
import sys
from functools import cache
from pathlib import Path

PREFIX = Path(__file__).parents[2] / ".lab"
SPECS = ["kubernetes-server=1.34", "etcd=3", "redis-server=8"]
_STAMP = PREFIX / "installed.txt"


class Unavailable(Exception):
    """This platform has no build of the programs."""


@cache
def install():
    if _STAMP.exists() and _STAMP.read_text().split() == SPECS:
        return
    if sys.platform != "linux":
        raise Unavailable(f"the Kubernetes control plane is built for Linux only, and this is {sys.platform}")
    import rattler

    async def solve_and_install():
        try:
            records = await rattler.solve(["conda-forge"], SPECS, virtual_packages=rattler.VirtualPackage.detect())
        except rattler.exceptions.SolverError as error:
            raise Unavailable(f"conda-forge has no control plane for this platform: {error}") from None
        await rattler.install(records, PREFIX, show_progress=False)

    print(f"Installing {', '.join(SPECS)} into {PREFIX.name}/ ...", file=sys.stderr)
    asyncio.run(solve_and_install())
    _STAMP.write_text("\n".join(SPECS))


def program(name):
    install()
    return str(PREFIX / "bin" / name)

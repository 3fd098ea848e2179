"""Time and peak memory of a command."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import astuple, dataclass

MEBIBYTE = 2**20
# A child's peak counts from its fork, so it is started by a small process and not by ours.
_MEASURING = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[2:])
used = resource.getrusage(resource.RUSAGE_CHILDREN)
open(sys.argv[1], "w").write(f"{time.perf_counter() - start} {used.ru_maxrss / 1024} {used.ru_utime + used.ru_stime}")
sys.exit(status)
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    mebibytes: float
    cpu_seconds: float


def run(command, environment, output=os.devnull):
    with tempfile.NamedTemporaryFile("r") as figures, open(output, "wb") as sink:  # noqa: PTH123
        subprocess.run(
            [sys.executable, "-S", "-c", _MEASURING, figures.name, *command], env=environment, stdout=sink, check=True
        )
        return Run(*map(float, figures.read().split()))


def median(runs):
    return Run(*map(statistics.median, zip(*map(astuple, runs), strict=True)))


def seconds_of(act):
    start = time.perf_counter()
    act()
    return time.perf_counter() - start


def resident_mebibytes(pid):
    with open(f"/proc/{pid}/statm") as figures:  # noqa: PTH123
        return int(figures.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / MEBIBYTE

"""Time and peak memory of a command."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

MEBIBYTE = 2**20
# A child's peak counts from its fork, so it is started by a small process and not by ours.
_MEASURING = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[2:])
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
open(sys.argv[1], "w").write(f"{time.perf_counter() - start} {peak}")
sys.exit(status)
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    mebibytes: float


def run(command, environment, output=os.devnull):
    with tempfile.NamedTemporaryFile("r") as figures, open(output, "wb") as sink:  # noqa: PTH123
        subprocess.run(
            [sys.executable, "-S", "-c", _MEASURING, figures.name, *command], env=environment, stdout=sink, check=True
        )
        return Run(*map(float, figures.read().split()))


def median(runs):
    return Run(statistics.median(each.seconds for each in runs), statistics.median(each.mebibytes for each in runs))


def seconds_of(act):
    start = time.perf_counter()
    act()
    return time.perf_counter() - start


def resident_mebibytes(process):
    with open(f"/proc/{process.pid}/statm") as figures:  # noqa: PTH123
        return int(figures.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / MEBIBYTE

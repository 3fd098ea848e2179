"""A pytest plug-in that runs, for each mutant, the tests that reach its line, the quickest first.

mutmut and its kin start pytest anew for each mutant, and would spend hours on starting the control plane.
"""

import signal
import sys
import time
import tomllib
from collections import defaultdict
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol

from tests.mutants.mutations import mutants_of

ROOT = Path(__file__).parents[2]
SETTINGS = tomllib.loads(Path(__file__).with_name("mutants.toml").read_text())


def pytest_addoption(parser):
    parser.addoption("--mutants", default="", help="only those with this text in their name")


def pytest_runtestloop(session):
    paths = sorted(path for pattern in SETTINGS["files"] for path in ROOT.glob(pattern))
    mutants = [each for path in paths for each in mutants_of(path, path.stem)]
    explained = {name for reason in SETTINGS["explained"] for name in reason["mutants"]}
    chosen = [each for each in mutants if session.config.getoption("--mutants") in each.name]
    reaching, seconds = _baseline(session, {str(path) for path in paths})
    killers, survivors = defaultdict(set), []
    for mutant in (each for each in chosen if each.name not in explained):
        known = killers[mutant.function]  # a test that noticed one change to a function often notices the next
        tests = sorted(reaching[mutant.path, mutant.line], key=lambda test: (test not in known, seconds[test]))
        with mutant.in_force():
            killer = next((test for test in tests if not _passes(session, test, 5 + 4 * seconds[test])), None)
        known.add(killer)
        # A failing test may leave the lab in a state in which every later one fails, and seems to kill its mutant.
        if killer and not _passes(session, killer, 120):
            pytest.exit(f"{killer.nodeid} no longer passes after {mutant.name}", 2)
        if killer is None:
            survivors.append(mutant.name)
            print(f"survived: {mutant.name}", flush=True)
    stale = explained - {each.name for each in mutants}
    print(*(f"no longer exists: {name}" for name in sorted(stale)), sep="\n")
    skipped = sum(each.name in explained for each in chosen)
    killed = len(chosen) - skipped - len(survivors)
    print(f"{len(chosen)} mutants: {killed} killed, {skipped} explained, {len(survivors)} survived")
    session.testsfailed = len(survivors) + len(stale)
    return True


def _baseline(session, paths):
    reaching, seconds = defaultdict(set), {}

    def trace(frame, event, _):
        if frame.f_code.co_filename not in paths:
            return None
        reaching[frame.f_code.co_filename, frame.f_lineno].add(test)
        return trace

    for test in session.items:
        started = time.monotonic()
        sys.settrace(trace)
        has_passed = _passes(session, test, 300)
        sys.settrace(None)
        seconds[test] = time.monotonic() - started
        if not has_passed:
            pytest.exit(f"{test.nodeid} fails without any mutant", 2)
    return reaching, seconds


def _passes(session, test, most_seconds):
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("it hangs"))
    signal.setitimer(signal.ITIMER_REAL, most_seconds)
    try:
        # With the session as the next item, the fixtures of the whole session stay up.
        return not any(report.failed for report in runtestprotocol(test, log=False, nextitem=session))
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)

"""A pytest plug-in that runs, for each mutant, the tests in which it changes a decision, the quickest first.

mutmut and its kin start pytest anew for each mutant, and would spend hours on starting the control plane.
"""

import re
import signal
import time
import tomllib
from collections import defaultdict
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol

from tests.mutants.mutations import mutants_of, probed

ROOT = Path(__file__).parents[2]
SETTINGS = tomllib.loads(Path(__file__).with_name("mutants.toml").read_text())
RECORD = "mutants/killers"  # in pytest's cache: for each mutant, the test that killed it last


def pytest_addoption(parser):
    parser.addoption("--mutants", default="", help="only those whose name matches this pattern")
    parser.addoption("--resume", action="store_true", help="leave out those that an earlier run has killed")


def pytest_runtestloop(session):
    paths = sorted(path for pattern in SETTINGS["files"] for path in ROOT.glob(pattern))
    mutants = [each for path in paths for each in mutants_of(path, path.stem)]
    explained = {name for reason in SETTINGS["explained"] for name in reason["mutants"]}
    chosen = [each for each in mutants if re.search(session.config.getoption("--mutants"), each.name)]
    record = session.config.cache.get(RECORD, {})
    if session.config.getoption("--resume"):
        chosen = [each for each in chosen if not record.get(each.name)]
    reaching, seconds = _baseline(session, chosen)
    killers, survivors = defaultdict(set), []
    for mutant in (each for each in chosen if each.name not in explained):
        known = killers[mutant.function]  # a test that noticed one change to a function often notices the next
        last = record.get(mutant.name)
        tests = sorted(reaching[mutant], key=lambda test: (test.nodeid != last, test not in known, seconds[test]))
        with mutant.in_force():
            killer = next((test for test in tests if not _passes(session, test, 5 + 4 * seconds[test])), None)
        known.add(killer)
        # A failing test may leave the lab in a state in which every later one fails, and seems to kill its mutant.
        if killer and not _passes(session, killer, 120):
            pytest.exit(f"{killer.nodeid} no longer passes after {mutant.name}", 2)
        record[mutant.name] = killer and killer.nodeid
        session.config.cache.set(RECORD, record)
        if killer is None:
            survivors.append(mutant.name)
            print(f"survived {len(tests)} tests: {mutant.name}", flush=True)
    stale = explained - {each.name for each in mutants}
    print(*(f"no longer exists: {name}" for name in sorted(stale)), sep="\n")
    skipped = sum(each.name in explained for each in chosen)
    killed = len(chosen) - skipped - len(survivors)
    print(f"{len(chosen)} mutants: {killed} killed, {skipped} explained, {len(survivors)} survived")
    session.testsfailed = len(survivors) + len(stale)
    return True


def _baseline(session, mutants):
    reaching, seconds = defaultdict(set), {}
    with probed(mutants, lambda mutant: reaching[mutant].add(test)):
        for test in session.items:
            started = time.monotonic()
            if not _passes(session, test, 300):
                pytest.exit(f"{test.nodeid} fails without any mutant", 2)
            seconds[test] = time.monotonic() - started
    return reaching, seconds


def _passes(session, test, most_seconds):
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("it hangs"))
    signal.setitimer(signal.ITIMER_REAL, most_seconds)
    try:
        # With the session as the next item, the fixtures of the whole session stay up.
        return not any(report.failed for report in runtestprotocol(test, log=False, nextitem=session))
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)

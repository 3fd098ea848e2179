"""Playbooks take the time from their World, so that saved files and bundles give the same answer on any day."""

import ast
from pathlib import Path

import playbooks

CLOCKS = {"now", "utcnow", "today"}


def clock_readings(source):
    """`world.now` is a value, so only calling such a name, or taking it from a class of dates, reads a clock."""
    for node in ast.walk(ast.parse(source)):
        is_called = isinstance(node, ast.Call) and getattr(node.func, "attr", "") in CLOCKS
        is_of_class = isinstance(node, ast.Attribute) and ast.unparse(node.value).endswith(("datetime", "date"))
        if is_called or (is_of_class and node.attr in CLOCKS):
            yield node.lineno


def test_no_playbook_reads_a_clock():
    files = Path(playbooks.__file__).parent.rglob("*.py")
    assert [f"{path}:{line}" for path in files for line in clock_readings(path.read_text())] == []


def test_the_check_tells_a_clock_from_the_worlds_time():
    assert set(clock_readings("dt.now(UTC)\nworld.now\nfield(default_factory=datetime.now)")) == {1, 3}

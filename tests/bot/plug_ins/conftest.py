import sys
import threading
from types import ModuleType

import pytest

from bot.commands.plug_ins import discovery, guard
from tests.plug_ins import register


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Takes objects, or an entry point's text, by name."""

    def install(**plug_ins):
        module = ModuleType("team_plug_ins")
        vars(module).update(plug_ins)
        monkeypatch.setitem(sys.modules, module.__name__, module)
        points = {name: each if isinstance(each, str) else f"team_plug_ins:{name}" for name, each in plug_ins.items()}
        register(tmp_path, {"scalewhy.plugins": points})
        monkeypatch.syspath_prepend(tmp_path)
        discovery._discover.cache_clear()

    yield install
    discovery._discover.cache_clear()


@pytest.fixture
def hang(monkeypatch):
    """A function that returns only once the test is over. It counts its calls."""
    over = threading.Event()

    def hang(context):
        hang.calls += 1
        over.wait(30)
        return []

    hang.calls = 0
    monkeypatch.setattr(guard, "PATIENCE", 0.2)
    monkeypatch.setattr(guard, "_hung", {})
    yield hang
    over.set()

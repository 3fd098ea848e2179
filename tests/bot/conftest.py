import io
import logging
import sys

import pytest

from bot.cli.main import main


@pytest.fixture
def run(monkeypatch, capsys):
    def scalewhy(*words, stdin=b""):
        monkeypatch.setattr(logging.getLogger(), "handlers", [])  # as in a new process
        monkeypatch.setattr(sys, "argv", ["scalewhy", *map(str, words)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code or 0, *capsys.readouterr()

    return scalewhy

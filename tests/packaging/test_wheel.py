"""The built wheel, installed and run away from the checkout."""

import json
import subprocess
import zipfile
from pathlib import Path

import pytest

from tests.lab import bot_process
from tests.lab.bot_process import ASKER, Bot
from tests.lab.incidents import health_check_kills_slow_boots
from tests.saved import INCIDENTS

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def elsewhere(sealed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_it_holds_every_module_and_template_and_nothing_else(wheel):
    files = (path for package in ("bot", "playbooks") for path in (ROOT / package).rglob("*") if path.is_file())
    wanted = {path.relative_to(ROOT).as_posix() for path in files if "__pycache__" not in path.parts}
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert any(name.endswith(".j2") for name in packed)
    assert packed == wanted - {"playbooks/fixes/kinds.toml"}  # only `make docs` reads that


def test_the_imported_code_is_the_wheels_and_the_checkout_is_out_of_reach(installed):
    probe = "import sys, bot, playbooks; print(*bot.__path__, *playbooks.__path__, *sys.meta_path, sep='\\n')"
    bot, playbooks, *finders = output_of(installed / "bin" / "python", "-c", probe).splitlines()
    assert [Path(each).is_relative_to(installed) for each in (bot, playbooks)] == [True, True]
    assert [each for each in finders if "editable" in each] == []
    assert str(installed / "bin" / "python") in (installed / "bin" / "scalewhy").read_text()


def test_why_answers_in_the_words_of_a_template(installed):
    folder = INCIDENTS / "replicas" / "three-replicas-for-days"
    expected = json.loads((folder / "expected.json").read_text())
    question = ["why", *expected["ask"], "--from", folder / "input", "--now", expected["now"]]
    assert "held at 3" in output_of(installed / "bin" / "scalewhy", *question)


def test_serve_answers_in_slack(installed, aws, slack, redis_server, tmp_path, monkeypatch):
    command = str(installed / "bin" / "scalewhy")
    monkeypatch.setattr(bot_process, "SCALEWHY", command)
    group = health_check_kills_slow_boots(aws)
    with Bot(tmp_path, slack, "/nonexistent", redis_server.url, aws=aws) as bot:
        assert bot.process.args[0] == command
        answer = slack.next_message(lambda: slack.slash(f"asg/{group.name}", ASKER))
    assert ("grace period" in answer.text, bool(answer.fix_buttons)) == (True, True)

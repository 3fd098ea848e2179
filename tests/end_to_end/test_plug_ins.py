"""The example plug-in, as the real process finds it, beside one that is broken."""

import json
import subprocess

import pytest

from tests import manifests as m
from tests.lab.bot_process import ASKER, SCALEWHY, Bot
from tests.lab.incidents import hook_holds_scale_in
from tests.plug_ins import example_path, register
from tests.saved import NOW, Saved

FREEZE = "acme.example/freeze-until"


@pytest.fixture(autouse=True)
def example(sealed, tmp_path, monkeypatch):
    site = tmp_path / "site"
    site.mkdir()
    (site / "broken.py").write_text("raise SystemExit('token=hunter2')")
    register(site, {"scalewhy.plugins": {"broken": "broken:RULE"}})
    monkeypatch.setenv("PYTHONPATH", example_path(site))


def test_the_example_answers_in_the_terminal(tmp_path):
    saved, file = Saved(2, m.resource("cpu", 80)).status(rescaled=9000), tmp_path / "saved.json"
    saved.workload["metadata"]["annotations"] = {FREEZE: "2030-05-07T09:00:00+02:00"}
    saved.pods[0]["metadata"]["labels"] |= {"acme.example/pipeline": "nightly"}
    file.write_text(json.dumps(saved.documents()))

    def run(*words):
        command = [SCALEWHY, *words, "-n", "shop", "--from", file, "--now", NOW.isoformat()]
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout

    (report,) = json.loads(run("scan", "--json"))["reports"]
    assert (report["verdict"], report["ends_at"]) == ("waiting", "2030-05-07T07:00:00Z")
    assert report["findings"][0]["code"] == "acme.frozen"
    text = " ".join(run("why", "pipeline/nightly").split())
    assert text.startswith("Pipeline nightly is held by workers that outlived their driver. Still running: web-0.")
    assert "Couldn't read plug-in broken (not loaded: it raised SystemExit: token=[removed])" in text


def test_the_example_answers_in_slack(tmp_path, slack, redis_server, aws):
    hook_holds_scale_in(aws, tags={FREEZE: "further-notice"})
    with Bot(tmp_path, slack, "/nonexistent", redis_server.url, aws=aws) as bot:
        group = slack.next_message(lambda: slack.slash("asg/orders-worker", ASKER))
        pipeline = slack.next_message(lambda: slack.slash("pipeline/nightly -n shop", ASKER))
    assert ("Ask the release manager" in group.content, "plug-in broken" in group.content) == (True, True)
    assert pipeline.text.startswith("Can't tell what holds pipeline/shop/nightly")  # there is no cluster
    assert ("Plug-in broken failed" in bot.log.read_text(), "hunter2" in bot.log.read_text()) == (True, False)

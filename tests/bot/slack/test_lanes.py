import json
import logging
import re
import threading
from pathlib import Path

import yaml

from bot.service import lanes, logs
from bot.slack.origin import Origin
from bot.slack.scopes import SCOPES
from tests.lab.processes import wait_for
from tests.lab.slack import NEEDS

ROOT = Path(__file__).parents[3]


def test_whoever_is_not_served_is_told(monkeypatch):
    monkeypatch.setattr(lanes, "MOST_OPEN", 1)
    told, never = {}, threading.Event()
    queues = lanes.Lanes(lambda origin, problem, _: told.update({origin.user: str(problem)}), names_clusters=False)
    for user in ("stuck", "surplus"):
        queues.submit("question", "a", Origin(user, "C1"), never.wait)
    queues.drain(0)
    queues.submit("question", "b", Origin("late", "C1"), never.wait)
    wait_for(lambda: len(told) == 3)
    never.set()
    assert [re.search("busy|restarted|restarting", told[user])[0] for user in ("surplus", "stuck", "late")] == [
        "busy",
        "restarted",
        "restarting",
    ]


def test_a_refusal_does_not_wait_for_slack(monkeypatch):
    monkeypatch.setattr(lanes, "MOST_OPEN", 0)
    tellers = []
    queues = lanes.Lanes(lambda *_: tellers.append(threading.current_thread()), names_clusters=False)
    queues.submit("question", "a", Origin("U1", "C1"), print)
    assert wait_for(lambda: tellers) != [threading.current_thread()]


def test_the_manifest_lets_people_write_to_the_bot():
    home = yaml.safe_load((ROOT / "slack-manifest.yaml").read_text())["features"]["app_home"]
    assert home == {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False}


def test_a_json_log_line_holds_no_secret_and_an_audit_entry_as_an_object():
    def logged(name, message):
        return json.loads(logs._Json().format(logging.LogRecord(name, logging.INFO, "", 0, message, (), None)))

    assert logged("bot", 'at "redis://u:hunter2@host"\n')["message"] == 'at "redis://u:[removed]@host"\n'
    assert logged("bot.audit", json.dumps({"change": ['token="abc1"']}))["entry"] == {"change": ["token=[removed]"]}


def test_the_manifest_has_exactly_the_scopes_of_the_methods_in_use():
    manifest = yaml.safe_load((ROOT / "slack-manifest.yaml").read_text())
    source = "".join(path.read_text() for path in (ROOT / "bot").rglob("*.py"))
    methods = {name.replace("_", ".") for name in re.findall(r"_call\(\s*self\.client\.(\w+)", source)}
    methods = methods - {"auth.test", "apps.connections.open", "files.upload.v2"} | {"files.getUploadURLExternal"}
    needed = {"commands", "app_mentions:read", *(scope for method in methods for scope in NEEDS[method])}
    assert set(manifest["oauth_config"]["scopes"]["bot"]) == needed == set(SCOPES)
    assert manifest["settings"]["event_subscriptions"]["bot_events"] == re.findall(r'app\.event\("(\w+)"', source)

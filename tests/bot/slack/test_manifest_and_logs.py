import json
import logging
import re
from pathlib import Path

import yaml

from bot.service import logs
from bot.slack.scopes import SCOPES
from tests.lab.slack import NEEDS

ROOT = Path(__file__).parents[3]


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
    events = {each.partition(".")[0] for each in manifest["settings"]["event_subscriptions"]["bot_events"]}
    assert events == set(re.findall(r'app\.event\("(\w+)"', source))

"""The real `scalewhy serve`, as a process of its own with the documented permissions."""

import re
import sys
from pathlib import Path

import requests
import yaml

from tests.lab import slack as stand_in
from tests.lab.control_plane import DOWNSCALE_WINDOW
from tests.lab.processes import free_port, kill, sealed_environment, spawn, wait_for

SCALEWHY = str(Path(sys.executable).with_name("scalewhy"))
ASKER, APPROVER = "U0ASKER", "U0APPROVER"
LAB_CLUSTER = {"name": "lab", "hpa_defaults": {"downscale_window": f"{DOWNSCALE_WINDOW}s"}}


def _documented(language):
    """Blocks of the manual, so that the manual is what gets tested."""
    page = (Path(__file__).parents[2] / "docs" / "permissions.md").read_text()
    return [yaml.safe_load(block) for block in re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)]


def documented_rules():
    read, of_the_autoscaler, write = (block["rules"] for block in _documented("yaml"))
    return read + of_the_autoscaler, write


def documented_actions():
    """The IAM actions for reading, and those for writing."""
    return [[action for each in policy["Statement"] for action in each["Action"]] for policy in _documented("json")]


class Bot:
    def __init__(
        self,
        folder,
        slack,
        kubeconfig,
        redis_url,
        transport="socket",
        approvals=None,
        aws=None,
        reading=None,
        clock=None,
        **settings,
    ):
        self.log, self._slack, self._is_http = folder / "bot.log", slack, transport == "http"
        self._config = folder / "settings.yaml"
        approvals = {"approvers": [APPROVER]} if approvals is None else approvals
        reading = {"boot_logs": [stand_in.CHANNEL]} if reading is None else reading
        self._config.write_text(
            yaml.safe_dump({"approvals": approvals, "reading": reading, "clusters": [LAB_CLUSTER]} | settings)
        )
        self._command = [SCALEWHY, "serve", "--config", str(self._config)]
        if clock:
            self._command = [
                sys.executable,
                "-P",
                str(Path(__file__).with_name("clocked.py")),
                self._config,
                clock.path,
            ]
        self._variables = {
            **(aws.environment if aws else {}),
            "KUBECONFIG": kubeconfig,
            # Left over from another Slack app: Bolt must not take them as a call for OAuth.
            "SLACK_CLIENT_ID": "1.2",
            "SLACK_CLIENT_SECRET": "other",
            "SCALEWHY_REDIS_URL": redis_url,
            "SCALEWHY_SLACK_API_URL": slack.api_url,
            "SLACK_BOT_TOKEN": stand_in.BOT_TOKEN,
        } | (
            {"SLACK_SIGNING_SECRET": stand_in.SIGNING_SECRET}
            if self._is_http
            else {"SLACK_APP_TOKEN": stand_in.APP_TOKEN}
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()

    def start(self):
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        self._slack.events_url = f"{self.url}/slack/events" if self._is_http else None
        environment = sealed_environment(**self._variables, SCALEWHY_LISTEN=address)
        self.process = spawn(self.log, *self._command, env=environment)
        try:
            wait_for(lambda: self.process.poll() is not None or self.status_of("/readyz") == 200)
            assert self.process.poll() is None, self.log.read_text()
        except BaseException:
            self.crash()
            raise

    def crash(self):
        kill(self.process)

    def status_of(self, path):
        with requests.Session() as http:
            http.trust_env = False
            return http.get(self.url + path, timeout=5).status_code

"""The real `scalewhy serve`, as a process of its own."""

import json
import os
import signal
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import requests
import yaml

from tests.lab import chart
from tests.lab import slack as stand_in
from tests.lab.control_plane import DOWNSCALE_WINDOW
from tests.lab.processes import free_port, sealed_environment, spawn, wait_for

SCALEWHY = str(Path(sys.executable).with_name("scalewhy"))
IAM = Path(__file__).parents[2] / "iam"
ASKER, APPROVER = "U0ASKER", "U0APPROVER"
# The record would make calls of its own, among those that tests count and strike at.
LAB_CLUSTER = {"name": "lab", "record": False, "hpa_defaults": {"downscale_window": f"{DOWNSCALE_WINDOW}s"}}


@cache
def documented_rules():
    """The chart's RBAC rules for reading, and those for writing."""
    roles = [each for each in chart.rendered(writes=chart.ALL_WRITES) if "rules" in each]
    return [
        [rule for role in roles if f".{purpose}" in role["metadata"]["name"] for rule in role["rules"]]
        for purpose in ("read", "write")
    ]


def documented_actions():
    """The IAM actions for reading, and those for writing."""
    policies = (json.loads((IAM / f"{name}.json").read_text()) for name in ("read", "write"))
    return [[action for each in policy["Statement"] for action in each["Action"]] for policy in policies]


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
        variables=None,
        flags=(),
        **settings,
    ):
        self.log, self._slack, self._is_http = folder / "bot.log", slack, transport == "http"
        self._config = folder / "settings.yaml"
        approvals = {"approvers": [APPROVER]} if approvals is None else approvals
        reading = {"boot_logs": [stand_in.CHANNEL]} if reading is None else reading
        self._config.write_text(
            yaml.safe_dump({"approvals": approvals, "reading": reading, "clusters": [LAB_CLUSTER]} | settings)
        )
        self._command = [SCALEWHY, "serve", "--config", str(self._config), *flags]
        if clock:
            self._command = [
                sys.executable,
                "-P",
                str(Path(__file__).with_name("clocked.py")),
                self._config,
                clock.path,
            ]
        self._variables = {
            "TMPDIR": folder,  # a bot that is killed leaves its metrics behind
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
        self._variables |= variables or {}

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
        self.process = spawn(self.log, *self._command, env=environment, group=0)
        try:
            wait_for(lambda: self.process.poll() is not None or self.status_of("/readyz") == 200)
            assert self.process.poll() is None, self.log.read_text()
        except BaseException:
            self.crash()
            raise
        self._slack.bots.add(self)

    def crash(self):
        self._slack.bots.discard(self)
        with suppress(ProcessLookupError):
            self.signal(signal.SIGKILL)
        self.process.wait()

    def signal(self, number):
        """To the front and its worker alike."""
        if self.process.returncode is None:
            os.killpg(self.process.pid, number)

    def worker_pid(self):
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                is_ours = os.getpgid(int(folder.name)) == self.process.pid
                if is_ours and b"spawn_main" in (folder / "cmdline").read_bytes():
                    return int(folder.name)
        return None

    def kill_worker(self):
        os.kill(self.worker_pid(), signal.SIGKILL)

    def is_busy(self):
        lines = self.metrics().splitlines()
        return any(float(line.split()[-1]) for line in lines if line.startswith("scalewhy_open_requests{"))

    def metrics(self):
        return self._get("/metrics").text

    def status_of(self, path):
        return self._get(path).status_code

    def _get(self, path):
        with requests.Session() as http:
            http.trust_env = False
            return http.get(self.url + path, timeout=5)

"""Bundles from Slack, opened as they arrive."""

import io
import zipfile

from bot.commands.questions import why
from bot.commands.targets import parse_target
from bot.sources.bundle.opening import open_bundle
from bot.sources.bundle.storage import read_files
from tests import manifests as m
from tests.lab.bot_process import ASKER, Bot
from tests.lab.incidents import health_check_kills_slow_boots, three_replicas_for_days
from tests.lab.processes import wait_for
from tests.lab.slack import CHANNEL


def test_bundles(plane, namespace, aws, slack, redis_server, bot_kubeconfig, tmp_path, say, press, mention):
    def attached(ask):
        """The answer and its bundle's text, once the command in the file's title has given the same headline."""
        seen = len(slack.files)
        answer = ask()
        file = wait_for(lambda: [each for each in slack.files[seen:] if each["name"].endswith(".zip")])[0]
        (path := tmp_path / file["name"]).write_bytes(file["data"])
        world = open_bundle(read_files(path), path.name).world()
        assert why(world, parse_target([file["title"].split()[2]], None)).headline == answer.text
        assert file["thread_ts"] == (answer.thread_ts or answer.ts)
        with zipfile.ZipFile(io.BytesIO(file["data"])) as archive:
            return answer, "".join(archive.read(name).decode() for name in archive.namelist())

    three_replicas_for_days(plane, namespace)
    health_check_kills_slow_boots(aws)
    slack.joined |= {"C0TEAM", "C0BOOT"}
    reading = {"channels": {CHANNEL: [], "C0TEAM": [namespace], "C0BOOT": [], "C0AWAY": []}, "boot_logs": ["C0BOOT"]}
    with plane.namespace() as other, Bot(tmp_path, slack, bot_kubeconfig, redis_server.url, aws=aws, reading=reading):
        plane.apply(m.workload("checkout", other, 0))
        _, confined = attached(lambda: say("bundle checkout", channel="C0TEAM"))
        assert (other in confined, "autoscaling:" in confined) == (False, False)
        assert "NVIDIA" in attached(lambda: say("bundle asg/render-gpu", channel="C0BOOT"))[1]
        assert "NVIDIA" not in attached(lambda: say("bundle asg/render-gpu"))[1]

        details = say(f"details {namespace}/checkout")
        answer, _ = attached(lambda: press(details, "Save bundle"))
        assert "held at 3" in answer.text
        wait_for(lambda: len(slack.files) == 5)  # with the chart

        assert say(f"bundle {namespace}/checkout", channel="C0AWAY").only_for == ASKER
        assert slack.message_with("this answer is private").only_for == ASKER
        slack.scopes.remove("files:write")
        assert mention("@scalewhy bundle", details).text == answer.text
        assert slack.message_with("No bundle: the app needs the scope files:write").thread_ts == details.ts
        assert (len(slack.files), [each for each in slack.messages if "[removed]" in each.text]) == (5, [])

"""Several clusters, probes, metrics, logs and a stop, as an operator sees them."""

import json
import socket

import yaml

from tests.lab.bot_process import ASKER, LAB_CLUSTER, Bot
from tests.lab.eks import Eks
from tests.lab.incidents import three_replicas_for_days
from tests.lab.processes import wait_for


def test_a_dead_cluster_delays_no_other_and_a_stop_finishes_the_work(
    plane, namespace, slack, redis_server, aws, bot_kubeconfig, tmp_path, say
):
    three_replicas_for_days(plane, namespace)
    silent, kubeconfig = socket.create_server(("127.0.0.1", 0)), yaml.safe_load(bot_kubeconfig.read_text())
    dead = kubeconfig["clusters"][0]["cluster"] | {"server": f"https://127.0.0.1:{silent.getsockname()[1]}"}
    kubeconfig["clusters"].append({"name": "dead", "cluster": dead})
    kubeconfig["contexts"].append(
        {"name": "dead", "context": kubeconfig["contexts"][0]["context"] | {"cluster": "dead"}}
    )
    (tmp_path / "kubeconfig").write_text(yaml.safe_dump(kubeconfig))
    clusters = [LAB_CLUSTER | {"context": "lab"}, {"name": "dead", "context": "dead", "channels": ["C0DEAD"]}]
    clusters.append({"name": "prod", "eks": "prod", "channels": ["C0PROD"]})
    slack.joined |= {"C0DEAD", "C0PROD"}
    aws.allow_only(["eks:DescribeCluster"])
    bot = Bot(tmp_path, slack, tmp_path / "kubeconfig", redis_server.url, aws=aws, clusters=clusters)
    with silent, Eks(plane, aws, "prod"), bot:
        for _ in range(40):
            slack.slash("checkout", ASKER, "C0DEAD")
        for channel, cluster in (("C0INCIDENT", "lab"), ("C0PROD", "prod")):
            slack.slash(f"checkout -n {namespace}", ASKER, channel)
            (answer,) = wait_for(lambda channel=channel: [each for each in slack.messages if each.channel == channel])
            assert ("held at 3" in answer.text, f"Cluster {cluster}" in answer.content) == (True, True)
        assert len(slack.messages) < 30
        metrics = wait_for(lambda: 'cluster="prod",kind="question",outcome="done"} 1' in (m := bot.metrics()) and m)
        assert all(line in metrics for line in ("scalewhy_slack_connected 1", "scalewhy_redis_up 1"))

        bot.process.terminate()
        wait_for(lambda: bot.status_of("/readyz") == 503)
        silent.close()
        assert bot.process.wait(60) == 0
    told = [each.text for each in slack.messages if each.channel == "C0DEAD"]
    assert (len(told), all("(Cluster dead)" in each for each in told)) == (40, True)
    lines = [json.loads(line) for line in bot.log.read_text().splitlines()]
    assert {"time", "level", "logger", "message"} <= lines[0].keys()


def test_readiness_follows_the_socket(slack, redis_server, tmp_path, say):
    with Bot(tmp_path, slack, "/nonexistent", redis_server.url) as bot:
        slack.is_down = True
        slack.hang_up()
        wait_for(lambda: bot.status_of("/readyz") == 503)
        assert (bot.status_of("/healthz"), "scalewhy_slack_connected 0" in bot.metrics()) == (200, True)
        slack.is_down = False
        wait_for(lambda: bot.status_of("/readyz") == 200)
        assert say("help").text == "How to ask scalewhy"

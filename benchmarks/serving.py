"""The real bot process, through the Slack stand-in and real Redis."""

import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from benchmarks.population import node_name
from benchmarks.terminal import kubectl
from benchmarks.timing import resident_mebibytes, seconds_of
from tests.lab.bot_process import ASKER, Bot
from tests.lab.processes import wait_for
from tests.lab.redis_server import RedisServer
from tests.lab.slack import Slack

HPAS_TIMED, BURST, WARM_UP, QUESTIONS, REST_SECONDS = 40, 100, 500, 1000, 10
AS_IN_THE_IMAGE = {"PYTHONMALLOC": "malloc", "MALLOC_ARENA_MAX": "1"}


class Serving:
    def __init__(self, lab, slack, bot):
        self.lab, self.slack, self.bot = lab, slack, bot

    def ask(self, name):
        """By its bare name, which takes the most reads."""
        seen = len(self.slack.messages)
        self.slack.slash(name, ASKER)
        while len(self.slack.messages) == seen:
            time.sleep(0.001)
        assert not self.slack.messages[-1].only_for, self.slack.messages[-1].text
        assert "Couldn't read" not in self.slack.messages[-1].content, self.slack.messages[-1].content

    def one_hpa(self):
        """The median and the slowest of ours, and of kubectl's, taken in turn. The first round is the warm-up."""
        apps = self.lab.plane.apps[:HPAS_TIMED]
        for app in apps[: HPAS_TIMED // 2]:
            self.ask(app.name)
        self._by_hand(apps[0])
        pairs = [
            (seconds_of(lambda a=app: self.ask(a.name)), seconds_of(lambda a=app: self._by_hand(a))) for app in apps
        ]
        return [(statistics.median(times), max(times)) for times in zip(*pairs, strict=True)]

    def calls_for_one_hpa(self):
        """The median and the most, over the same HPAs in a cluster of any size."""
        counts = []
        for app in self.lab.plane.apps[:20]:
            before = self.lab.plane.calls()
            self.ask(app.name)
            counts.append(self.lab.plane.calls() - before)
        return statistics.median(counts), max(counts)

    def memory(self):
        """At rest: after the warm-up, and after a thousand more questions. Each hundred has a node."""
        apps, figures = self.lab.plane.apps, []
        for count in (WARM_UP, QUESTIONS):
            for number in range(count):
                self.ask(apps[number % len(apps)].name if number % 100 else f"node/{node_name(number)}")
            figures.append(self.at_rest())
        return figures

    def burst_during_a_scan(self):
        """The slowest acknowledgement, how many were answered and told "busy", and when the last reply came."""
        seen, apps = len(self.slack.messages), self.lab.plane.apps
        self.slack.slash("scan", ASKER)
        time.sleep(2)

        def replies(word):
            return [each for each in self.slack.messages[seen:] if word in each.text]

        assert not replies(" nodes: "), "the scan was over before the burst"
        start = time.perf_counter()
        with ThreadPoolExecutor(BURST) as pool:
            acks = list(pool.map(lambda app: seconds_of(lambda: self.slack.slash(app.name, ASKER)), apps[:BURST]))
        wait_for(lambda: len(replies("/app-")) + len(replies("is busy")) >= BURST, 300)
        last = time.perf_counter() - start
        wait_for(lambda: replies(" nodes: "), 300)
        assert not [each for each in self.slack.messages[seen:] if "Couldn't read" in each.content]
        return max(acks), len(replies("/app-")), len(replies("is busy")), last

    def at_rest(self):
        time.sleep(REST_SECONDS)
        return resident_mebibytes(self.bot.process)

    def _by_hand(self, app):
        scope, label = ("-n", app.namespace), f"app={app.name}"
        metrics = f"/apis/metrics.k8s.io/v1beta1/namespaces/{app.namespace}/pods?labelSelector={label}"
        for words in (
            ("describe", "hpa", app.name, *scope),
            ("get", "deploy,pods", "-l", label, *scope),
            ("get", "--raw", metrics),
        ):
            subprocess.run(kubectl(self.lab, *words), env=self.lab.environment, stdout=subprocess.DEVNULL, check=True)


@contextmanager
def serving(lab):
    with RedisServer() as redis, Slack() as slack:
        setting = {"aws": lab.aws, "clusters": [{"name": "lab"}], "variables": AS_IN_THE_IMAGE}
        with Bot(lab.folder, slack, lab.kubeconfig, redis.url, **setting) as bot:
            yield Serving(lab, slack, bot)
        assert slack.refusals == []

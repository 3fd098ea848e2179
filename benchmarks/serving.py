"""The real bot process, through the Slack stand-in and real Redis."""

import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

from benchmarks.terminal import kubectl, light_node
from benchmarks.timing import resident_mebibytes, seconds_of
from tests.lab.bot_process import ASKER, Bot
from tests.lab.processes import wait_for
from tests.lab.redis_server import RedisServer
from tests.lab.slack import Slack

HPAS_TIMED, BURST, REST_SECONDS, RUNS = 40, 400, 10, 5
CHURN_SECONDS, CHANGES_A_SECOND = 600, 20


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

    def wait_for_the_mirror(self):
        """Until a question about a node lists no pods."""

        def is_warm():
            before = len(self.lab.plane.audit_log())
            self.ask(f"node/{light_node(self.lab)}")
            return not any(
                e["verb"] == "list" and "/v1/pods" in e["requestURI"] for e in self.lab.plane.audit_log()[before:]
            )

        time.sleep(REST_SECONDS)
        wait_for(is_warm, 300)

    def median_seconds(self, text):
        return statistics.median(seconds_of(lambda: self.ask(text)) for _ in range(RUNS))

    def scans(self):
        """The first, and one that may use its verdicts."""
        return [seconds_of(lambda: self.ask("scan")) for _ in range(2)]

    def memory_under_churn(self):
        """The most in the second fifth of the time, and in the last. A node is asked about every half minute."""
        figures = []
        with ThreadPoolExecutor(1) as pool:
            churning = pool.submit(self.lab.plane.churn, CHURN_SECONDS, CHANGES_A_SECOND)
            while wait([churning], 30).not_done:
                self.ask(f"node/{light_node(self.lab)}")
                figures.append(self.resident())
            churning.result()
        fifth = len(figures) // 5
        return max(figures[fifth : 2 * fifth]), max(figures[-fifth:])

    def burst_during_a_scan(self):
        """The slowest acknowledgement, how many were answered and told "busy", and when the last reply came."""
        seen, apps = len(self.slack.messages), self.lab.plane.apps
        self.slack.slash("digest now", ASKER)  # a scan that uses no earlier verdict
        time.sleep(1)

        def replies(word):
            return [each for each in self.slack.messages[seen:] if word in each.text]

        assert not replies(" held in cluster"), "the scan was over before the burst"
        start = time.perf_counter()
        with ThreadPoolExecutor(BURST) as pool:
            acks = list(pool.map(lambda app: seconds_of(lambda: self.slack.slash(app.name, ASKER)), apps[:BURST]))
        wait_for(lambda: len(replies("/app-")) + len(replies("is busy")) >= BURST, 300)
        last = time.perf_counter() - start
        wait_for(lambda: replies(" held in cluster"), 300)
        assert not [each for each in self.slack.messages[seen:] if "Couldn't read" in each.content]
        return max(acks), len(replies("/app-")), len(replies("is busy")), last

    def at_rest(self):
        time.sleep(REST_SECONDS)
        return self.resident()

    def resident(self):
        return sum(map(resident_mebibytes, (self.bot.process.pid, self.bot.worker_pid())))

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
        setting = {"aws": lab.aws, "clusters": [{"name": "lab"}]}
        with Bot(lab.folder, slack, lab.kubeconfig, redis.url, **setting) as bot:
            yield Serving(lab, slack, bot)
        assert slack.refusals == []

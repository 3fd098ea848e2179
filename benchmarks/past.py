"""A week from Prometheus, and the size of our own record."""

import json
import math
import random
import statistics
from datetime import UTC, timedelta
from unittest.mock import patch

from benchmarks.timing import MEBIBYTE, seconds_of
from bot.commands.history import history
from bot.commands.questions import why
from bot.commands.targets import parse_target
from bot.commands.what_if import what_if
from bot.settings import PrometheusSettings
from bot.sources import prometheus, web
from bot.sources.pasts import Pasts
from bot.store.pasts import RECORD_LIFE, record_key
from bot.store.store import Store
from playbooks.digest.extent import Extent
from playbooks.digest.sampling import sample_of
from playbooks.history.recording import point_of
from playbooks.model.past import Span
from tests import manifests as m
from tests.lab.prometheus import Prometheus
from tests.lab.redis_server import RedisServer
from tests.lab.state_metrics import scrape, with_figures
from tests.saved import NOW, Saved, world_of

RUNS, HPAS = 7, 1000
WEB, WEEK = parse_target(["web"], "shop"), Span(NOW - timedelta(days=7), NOW)


def saved_hpa():
    return Saved(10, m.resource("cpu", 80), m.resource("memory", 80), cpu=20, memory=79, maximum=40)


def noisy_minutes(days):
    """Each with its replicas, and with cpu and memory in percent, which change every minute."""
    draw = random.Random(1)
    for minute in range(days * 1440):
        replicas = 16 + round(10 * math.sin(2 * math.pi * minute / 1440))
        yield NOW - timedelta(days=days, minutes=-minute), replicas, draw.gauss(72, 6), draw.gauss(60, 3)


def week_from_prometheus():
    """The seconds of `history`, of a backtest, and of only fetching and parsing the series that they ask for."""
    saved = saved_hpa()
    with Prometheus() as server:
        scraped = (
            scrape(with_figures(saved.hpa, replicas, cpu=int(cpu), memory=int(memory)), int(at.timestamp()))
            for at, replicas, cpu, memory in noisy_minutes(7)
        )
        server.fill(sample for each in scraped for sample in each)

        def world():
            fresh = world_of(saved.documents())
            source = prometheus.Prometheus("default", PrometheusSettings(url=server.url), None)
            fresh.pasts = Pasts("default", source, None)
            return fresh

        with patch.object(web, "call", wraps=web.call) as calls:
            assert history(world(), WEB, WEEK, UTC).periods
        assert what_if(world(), WEB, ["cpu=90"], span=WEEK).backtest
        acts = (
            lambda: history(world(), WEB, WEEK, UTC),
            lambda: what_if(world(), WEB, ["cpu=90"], span=WEEK),
            lambda: [json.loads(web.call(*each.args)) for each in calls.call_args_list],
        )
        return [*map(statistics.median, zip(*([*map(seconds_of, acts)] for _ in range(RUNS)), strict=True))]


def mebibytes_of_the_record():
    """One HPA is recorded for 14 days, and its key is then copied for the others."""
    world = world_of(saved_hpa().documents())
    report = why(world, WEB)
    extent = Extent(world, report.target)
    point, sample = point_of(report, 10, extent.workload_view.next_pass, 60), sample_of(extent, report, None)
    with RedisServer() as server:
        record, redis, key = Store(server.url).pasts, server.client, record_key(report.target)
        before = redis.info("memory")["used_memory"]
        for at, replicas, cpu, memory in noisy_minutes(RECORD_LIFE.days):
            record.add(at, {report.target: (point._replace(size=replicas, loads=[cpu * replicas, memory]), sample)})
        for number in range(1, HPAS):
            redis.copy(key, f"{key}-{number}")
        return (redis.info("memory")["used_memory"] - before) / MEBIBYTE

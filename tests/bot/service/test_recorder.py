"""The bot's own record, in a real Redis, and what is told from it."""

from datetime import UTC, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

from bot.commands.history import history
from bot.commands.targets import parse_target
from bot.service import recorder
from bot.service.audience import Audience
from bot.service.survey import Scope, survey
from bot.service.verdicts import RecentVerdicts
from bot.settings import ClusterSettings
from bot.sources.pasts import Pasts
from bot.store.pasts import CHUNK_SECONDS, record_key
from bot.store.store import Store
from playbooks.digest.mutes import Mute
from playbooks.model import kinds
from playbooks.model.kinds import Ref
from playbooks.model.past import Span
from tests import manifests as m
from tests.saved import NOW, Saved, world_of
from tests.saved_groups import Pair
from tests.saved_pools import Fleet

WEB = Ref("default", kinds.HPA.name, "shop", "web")
EVERYONE = Audience([], False, "")


class Recording:
    """A runtime whose cluster is whatever was last given to `run`."""

    def __init__(self, redis_server):
        self.store, self.verdicts, self.now = Store(redis_server.url, ""), RecentVerdicts(), NOW
        cluster = SimpleNamespace(settings=ClusterSettings(), is_mirrored=True, is_mirror_warming=lambda _: False)
        cluster.world_for_scan = lambda *_: self.world(has_samples=False)
        self.clusters = {"default": cluster}

    def clock(self):
        return self.now

    def world(self, has_samples=True):
        world = self._saved.through(self._saved.source, self._saved.account.source)
        world.now, world.pasts = self.now, Pasts("default", None, self.store.pasts)
        world.history = self.store.history.samples if has_samples else world.history
        return world

    def run(self, world, minutes):
        self._saved = world
        for _ in range(minutes):
            recorder.tend(self, "default")
            recorder.tend(self, "default")  # as another replica would
            self.now += timedelta(minutes=1)

    def history(self, target):
        return history(self.world(), parse_target([target], None), Span(NOW, self.now), UTC)


@pytest.fixture
def bot(redis_server):
    return Recording(redis_server)


def web(**usage):
    return world_of(Saved(6, m.resource("cpu", 80), m.resource("memory", 80), **usage).documents())


def told(found):
    return [(each.seconds / 60, each.cause.verdict, each.cause.code) for each in found.periods]


def test_the_record_tells_what_held_and_where_it_has_a_hole(bot):
    bot.run(web(cpu=80), 10)
    bot.run(web(cpu=20, memory=79), 30)
    bot.now += timedelta(minutes=20)
    bot.run(web(cpu=80), 10)
    found = bot.history("web")
    assert told(found) == [
        (10, "fine", "hpa.load"),
        (30, "held", "hpa.memory-floor"),
        (20, "unknown", ""),
        (10, "fine", "hpa.load"),
    ]
    assert (len(found.past.times), found.excess_replica_hours) == (50, 2)


def test_workloads_without_an_autoscaler_groups_and_nodes_that_are_gone_have_a_past(bot):
    saved = Pair()
    saved.here(annotations={"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"})
    bot.run(saved.world(), 20)
    bot.run(web(), 0)
    assert told(bot.history(f"node/node-{saved.asked}")) == [(20, "held", "node.pod-not-evictable")]
    assert bot.history("asg/workers").past.sizes == [2] * 4
    assert told(bot.history("deploy/cluster-autoscaler")) == [(20, "held", "workload.no-autoscaler")]


def test_the_digest_tells_of_the_night_unless_it_is_muted(bot):
    for _ in range(2):
        bot.run(web(cpu=20, memory=79), 34)
        bot.run(web(cpu=None), 1)
    bot.run(web(cpu=80), 2)
    found = survey(bot, Scope("default"), EVERYONE, since=NOW)
    assert ([(each.target, each.finding.code) for each in found.earlier], found.is_silent) == (
        [(WEB, "hpa.memory-floor")],
        False,
    )
    assert survey(bot, Scope("default"), EVERYONE, since=NOW + timedelta(hours=1)).is_silent
    bot.store.routines.mutes.put("default", "a", Mute(target=WEB, by="U1", until=NOW + timedelta(days=1)))
    assert survey(bot, Scope("default"), EVERYONE, since=NOW).is_silent


def test_the_digest_tells_of_a_scheduled_freeze(bot):
    freeze = {"nodes": "0", "schedule": "0 12 * * *", "duration": "90m"}
    bot.run(Fleet(budgets=[freeze]).node("a").world(), 100)
    (earlier,) = survey(bot, Scope("default"), EVERYONE, since=NOW).earlier
    assert (earlier.target.kind, earlier.finding.code) == (kinds.NODE_POOL.name, "karpenter.budget")


def test_a_promise_that_keeps_starting_again_becomes_held(bot):
    saved = Pair()
    saved.here()
    bot.run(saved.world(), 60)
    assert [each[1:] for each in told(bot.history(f"node/node-{saved.asked}"))] == [
        ("waiting", "node.unneeded-timer"),
        ("held", "autoscaler.overdue"),
    ]
    assert "autoscaler.overdue" in [row.code for row in survey(bot, Scope("default"), EVERYONE).digest.rows]


def test_a_later_hold_isnt_quoted_with_an_earlier_answer(bot):
    for name, mark, minutes in (("backup", "false", 20), ("web", "true", 10), ("shell", "false", 60)):
        saved = Pair()
        saved.here(name, annotations={"cluster-autoscaler.kubernetes.io/safe-to-evict": mark})
        bot.run(saved.world(), minutes)
    assert "shop/shell" in bot.history(f"node/node-{saved.asked}").headline


def test_a_confined_channel_is_told_no_other_past(bot):
    bot.run(web(), 2)
    span = Span(NOW, bot.now)
    assert Audience(["shop"], False, "").view_of(bot.world()).past(WEB, span)
    outside = Audience(["other"], False, "").view_of(bot.world())
    assert (outside.past(WEB, span), outside.pasts.named("web", span)) == (None, [])


def test_what_is_older_than_fourteen_days_goes(bot, redis_server):
    bot.run(web(), 1)
    bot.now += timedelta(days=13, hours=23)
    bot.run(web(), 1)
    assert len(bot.history("web").past.times) == 2
    bot.now += timedelta(hours=12)
    bot.run(web(), 1)
    assert len(bot.history("web").past.times) == 2


def test_format_1_of_the_record_opens(bot, redis_server):
    stored = bytes.fromhex((Path(__file__).parents[1] / "store" / "record_1.hex").read_text())
    redis_server.client.hset(record_key(WEB), int(NOW.timestamp()) // CHUNK_SECONDS, stored)
    past = bot.store.pasts.recall(WEB, Span(NOW, NOW + timedelta(hours=1)), is_urgent=False).past
    assert (past.sizes, past.minimums, past.causes[0].code) == ([6, 6], [2, 2], "hpa.memory-floor")
    assert [(each.signal.name, each.targets, each.loads) for each in past.tracks] == [
        ("cpu", [80, 80], [120, 1230]),
        ("memory", [80, 80], [79, None]),
    ]

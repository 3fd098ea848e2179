"""Digests and watches when Slack fails, a channel is archived, or many clusters share the app's limits."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from bot.commands.asked import ListDigests, StopDigest
from bot.commands.grammar import parse
from bot.errors import BadInput
from bot.settings import Settings
from bot.slack.chat import Chat
from bot.slack.messages.blocks import line
from bot.slack.origin import Origin
from bot.slack.routines import digests, subscriptions, watches
from bot.slack.services import Exchange, Services
from bot.store.routines import Subscription
from bot.store.store import Store
from tests import manifests as m
from tests.lab.slack import BOT_TOKEN, CHANNEL
from tests.saved import Saved, world_of

DIGEST = Subscription(cluster="default", channel=CHANNEL, cron="0 9 * * *", timezone="UTC", by="U0GONE")


class Bench:
    def __init__(self, slack, redis_server):
        self.now, self.scans = datetime(2030, 5, 6, 8, tzinfo=UTC), 0
        clusters = {name: self._cluster(name) for name in ("default", "other")}
        chat = Chat(BOT_TOKEN, slack.api_url)
        self.services = Services(Settings(), clusters, Store(redis_server.url), lambda: self.now, chat)
        self.services.store.routines.subscriptions.put("default", DIGEST.id, DIGEST)

    def run_for(self, hours):
        for _ in range(hours * 10):
            digests.tend(self.services, "default")
            self.now += timedelta(minutes=6)

    def manage(self, command):
        origin = Origin("U0ANYONE", "C0OTHER")
        subscriptions.manage(self.services, origin, self.services.audience(origin.channel), command)

    def _cluster(self, name):
        def world(*_):
            self.scans += 1
            found = world_of(Saved(3, m.resource("memory", 80), memory=61).documents())
            found.cluster = name
            return found

        named = SimpleNamespace(name=name)
        return SimpleNamespace(world_for_scan=world, world_for_question=world, settings=named, home_namespace="")


@pytest.fixture
def bench(slack, redis_server):
    slack.joined.add("C0OTHER")
    return Bench(slack, redis_server)


def test_an_archived_channel_costs_no_scan_and_its_digest_can_be_stopped_from_elsewhere(bench, slack):
    stop = StopDigest(DIGEST.id, "", None, "")
    with pytest.raises(BadInput):
        bench.manage(stop)  # someone else's, and it works
    slack.channels[CHANNEL] = {"is_archived": True}
    bench.run_for(3)
    assert (bench.scans, slack.calls.count("conversations.info")) == (0, 2)
    bench.manage(ListDigests())
    assert all(each in slack.messages[-1].content for each in (DIGEST.id, "is_archived"))
    bench.manage(stop)
    assert digests.digests_of(bench.services, "default") == []


def test_a_digest_that_slack_does_not_confirm_is_tried_once_more_and_then_mentioned_in_the_next(bench, slack):
    slack.failing["chat.postMessage"] = "internal_error"
    bench.run_for(3)
    assert slack.calls.count("chat.postMessage") == 2
    slack.failing.clear()
    bench.run_for(24)
    (digest,) = slack.messages
    assert ("internal_error" in digest.content, ":new:" in digest.content) == (True, True)


def test_a_digest_that_arrived_despite_a_500_is_repeated_once_and_says_so(bench, slack):
    slack.lost_replies = 1
    bench.run_for(3)
    assert ["repeat" in each.content for each in slack.messages] == [False, True]


def test_the_limit_on_watches_is_for_all_clusters_together(bench, monkeypatch):
    monkeypatch.setattr(watches, "MOST_WATCHES", 1)
    services = bench.services
    first, second = (
        Exchange(services, Origin("U1", CHANNEL), services.audience(CHANNEL), each)
        for each in services.clusters.values()
    )
    watches.start(first, parse("watch web"))
    with pytest.raises(BadInput, match="watches"):
        watches.start(second, parse("watch web"))


def test_the_hint_for_a_schedule_can_be_pasted_back():
    with pytest.raises(BadInput) as raised:
        parse("digest subscribe sometimes")
    shown = line(str(raised.value)).text
    assert parse(shown[shown.rindex("digest subscribe") :].removesuffix(".")).cron == "0 9 * * MON-FRI"

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

from bot.service import sampler
from bot.slack.routines import digests
from bot.store.routines import Subscription
from bot.store.store import Store
from playbooks.model.kinds import Ref
from tests.lab.processes import wait_for


def test_what_needs_every_pod_is_sampled_less_often_than_an_hpa(redis_server, monkeypatch):
    store, start, looks = Store(redis_server.url), datetime.now(UTC), Counter()
    monkeypatch.setattr(sampler, "look_at", lambda _, __, target, ___: looks.update([target.name]))
    for target in (Ref("lab", "HorizontalPodAutoscaler", "shop", "web"), Ref("lab", "Node", "", "spare")):
        store.history.note_asked(target, start)
    for minute in range(1, 26):
        now = start + timedelta(seconds=61 * minute)
        sampler.tend(SimpleNamespace(store=store, clusters={"lab": None}, clock=lambda now=now: now), "lab")
    assert looks == {"web": 25, "spare": 2}


def test_three_clusters_digests_run_at_a_time_and_the_rest_keep_their_turn(redis_server, monkeypatch):
    now, posted, may_end = datetime.now(UTC), [], threading.Event()
    services = SimpleNamespace(store=Store(redis_server.url), clock=lambda: now)
    hourly = {"channel": "C1", "cron": "0 * * * *", "timezone": "UTC"}
    monkeypatch.setattr(digests, "digests_of", lambda _, cluster: [Subscription(cluster=cluster, **hourly)])
    monkeypatch.setattr(digests, "_post", lambda _, digest, *__: (posted.append(digest.cluster), may_end.wait(30)))
    for cluster in "abcd":
        digests.tend(services, cluster)
    now += timedelta(hours=1)
    with ThreadPoolExecutor(3) as pool:
        for cluster in "abc":
            pool.submit(digests.tend, services, cluster)
        wait_for(lambda: len(posted) == 3)
        digests.tend(services, "d")
        meanwhile = sorted(posted)
        may_end.set()
    digests.tend(services, "d")
    assert (meanwhile, posted[3:]) == (["a", "b", "c"], ["d"])

from collections import Counter
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

from bot.slack.routines import sampler
from bot.store.store import Store
from playbooks.model.kinds import Ref


def test_what_needs_every_pod_is_sampled_less_often_than_an_hpa(redis_server, monkeypatch):
    store, start, looks = Store(redis_server.url), datetime.now(UTC), Counter()
    monkeypatch.setattr(sampler, "look_at", lambda _, __, target, ___: looks.update([target.name]))
    for target in (Ref("lab", "HorizontalPodAutoscaler", "shop", "web"), Ref("lab", "Node", "", "spare")):
        store.history.note_asked(target, start)
    for minute in range(1, 26):
        now = start + timedelta(seconds=61 * minute)
        sampler.tend(SimpleNamespace(store=store, clusters={"lab": None}, clock=lambda now=now: now), "lab")
    assert looks == {"web": 25, "spare": 2}

from datetime import timedelta

import pytest

from bot.commands.questions import scan
from playbooks.digest.compiling import Seen, compile_digest
from playbooks.digest.extent import Extent
from playbooks.digest.mutes import INTENDED, Mute
from playbooks.model.history import Sample, held_since, wanted_since
from playbooks.model.kinds import Ref
from playbooks.model.report import Verdict
from tests import manifests as m
from tests.saved import INCIDENTS, NOW, Saved, incident, world_of
from tests.saved_groups import SavedGroup

WEB, GONE = (Ref("default", "HorizontalPodAutoscaler", "shop", name) for name in ("web", "gone"))


def digest_of(world, hours=48, mutes=(), before=(), is_complete=True):
    reports = scan(world, "", follows_nodes=True).reports
    seen = [Seen(Extent(world, each.target), each, world.now - timedelta(hours=hours)) for each in reports]
    return compile_digest(seen, mutes, before, is_complete=is_complete)


def floor(replicas=3):
    return Saved(replicas, m.resource("cpu", 80), m.resource("memory", 80), cpu=5, memory=75)


def with_bare_pods(**tags):
    saved = SavedGroup(3, flags=(), tags=tags)
    for n, instance in enumerate(saved.serving[:2]):
        m.owned_by(saved.pod(f"cache-{n}", instance, volumes=[{"name": "tmp", "emptyDir": {}}]), "ReplicaSet", "cache")
    return saved


def test_the_costliest_comes_first_and_one_cause_is_one_row():
    saved = with_bare_pods()
    saved.objects += floor(6).documents()
    nodes, replicas = digest_of(saved.world()).rows
    assert (nodes.code, len(nodes.targets)) == ("node.pod-local-storage", 2)
    assert str(nodes.waste) == "2 idle instances (8 cpu, 32 GiB), 96 instance-hours so far"
    assert (replicas.targets, str(replicas.waste)) == ((WEB,), "4 surplus replicas (0.4 cpu, 0.39 GiB)")


@pytest.mark.parametrize(("hours", "rescaled", "rows"), [(1, 9e5, 0), (22, 9e5, 0), (23, 9e5, 1), (48, 3600, 0)])
def test_mere_rounding_appears_once_it_has_lasted_a_day(hours, rescaled, rows):
    saved = Saved(3, m.resource("cpu", 80), cpu=61).status(rescaled=rescaled)
    assert len(digest_of(world_of(saved.documents()), hours).rows) == rows


def test_what_is_healthy_never_appears_and_what_vanished_is_resolved_only_if_all_was_read():
    world = world_of(Saved(3, m.resource("cpu", 80), cpu=80).documents())
    whole, partial = (digest_of(world, before=[WEB, GONE], is_complete=each) for each in (True, False))
    assert (whole.rows, whole.resolved, whole.remembered) == ((), (WEB, GONE), ())
    assert (partial.resolved, partial.remembered) == ((WEB,), (GONE,))


@pytest.mark.parametrize(
    ("code", "days", "rows"), [("", 1, 0), ("hpa.memory-floor", 1, 0), ("hpa.at-min", 1, 1), ("", 0, 1)]
)
def test_a_mute_silences_its_finding_until_it_ends_and_resolves_nothing(code, days, rows):
    mute = Mute(target=WEB, code=code, by="U1", until=NOW + timedelta(days=days))
    digest = digest_of(world_of(floor().documents()), mutes=[mute], before=[WEB])
    assert (len(digest.rows), len(digest.mutes), digest.resolved) == (rows, 1 - rows, ())
    assert not any(row.is_new for row in digest.rows)


@pytest.mark.parametrize(
    ("mark", "rows"),
    [
        ("true", 0),
        ("", 0),
        ("false", 1),
        ("hpa.memory-floor: a cache", 0),
        ("hpa.at-min", 1),
        ("wiki.example has why", 0),
    ],
)
def test_an_annotation_marks_a_hold_as_intended(mark, rows):
    saved = floor()
    saved.workload["metadata"]["annotations"] = {INTENDED: mark}
    assert len(digest_of(world_of(saved.documents())).rows) == rows


def test_a_groups_tag_covers_its_nodes():
    digest = digest_of(with_bare_pods(**{INTENDED: "caches"}).world())
    assert (digest.rows, digest.intended) == ((), 2)


@pytest.mark.parametrize("folder", sorted(INCIDENTS.glob("*/*/")), ids=lambda path: path.name)
def test_a_digest_names_only_what_is_held_and_never_stays_silent_about_it(folder):
    world, _ = incident(folder)
    held = {each.target for each in scan(world, "", follows_nodes=True).reports if each.verdict is Verdict.HELD}
    digest = digest_of(world)
    listed = [ref for row in digest.rows for ref in row.targets]
    assert (set(listed) <= held, len(set(listed)), bool(listed or digest.passing)) == (True, len(listed), bool(held))


def sample(seconds_ago, verdict=Verdict.HELD, **fields):
    return Sample(at=NOW - timedelta(seconds=seconds_ago), verdict=verdict, **fields)


def test_held_since_outlasts_doubt_but_not_shrinking():
    start = NOW - timedelta(days=2)
    earlier = sample(60, size=5, held_since=start)
    looks = [sample(0, size=6), sample(0, Verdict.UNKNOWN), sample(0, size=4), sample(0, Verdict.FINE, size=5)]
    assert [held_since(each, earlier) for each in looks] == [start, start, NOW, None]
    yesterday, long_ago = (sample(days * 86400, held_since=start) for days in (1, 9))
    assert [held_since(sample(0), long_ago), held_since(sample(0), yesterday, NOW - timedelta(hours=3))] == [NOW, NOW]


@pytest.mark.parametrize(
    ("samples", "since"),
    [
        ({200: 2, 100: 2, 10: 1}, 200),
        ({200: 2, 100: 3, 10: 2}, 10),
        ({400: 2, 10: 2}, 10),
        ({400: 2}, None),
        ({-5: 2}, None),
    ],
)
def test_only_an_unbroken_run_of_samples_starts_a_window(samples, since):
    found = wanted_since([sample(age, wanted=wanted) for age, wanted in samples.items()], 2, NOW)
    assert (found and (NOW - found).total_seconds()) == since

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import count

import pytest

from bot.commands.bundles import bundle_of
from bot.commands.questions import why
from bot.commands.targets import Target
from bot.sources.bundle.manifest import Query
from bot.sources.bundle.recorder import Recorder
from playbooks.model.history import Sample
from playbooks.model.report import Verdict
from tests import manifests as m
from tests.lab.incidents import health_check_kills_slow_boots, three_replicas_for_days
from tests.saved import INCIDENTS, NOW, Saved, world_of


@pytest.mark.parametrize("folder", sorted(INCIDENTS.glob("*/*/")), ids=lambda path: path.name)
def test_every_incident(folder, round_trip):
    expected = json.loads((folder / "expected.json").read_text())
    round_trip(*expected["ask"], "--from", folder / "input", "--now", expected["now"])


def test_a_live_cluster(plane, namespace, cluster, round_trip, run, bundle, monkeypatch, tmp_path):
    three_replicas_for_days(plane, namespace)
    settings = tmp_path / "settings.yaml"
    settings.write_text("clusters: [{name: prod, hpa_defaults: {tolerance: 0.3, downscale_window: 7m}}]")
    report = round_trip("checkout", "-n", namespace, "--config", settings)
    assert (report["cluster"], report["unread"]) == ("prod", [])
    said = " ".join(run("what-if", "checkout", "memory=95", "--from", bundle)[1].split())
    assert "from 3 to 2 replicas within about 7 minutes" in said
    assert json.loads(run("scan", "--from", bundle, "--json")[1])["reports"][0]["target"] == report["target"]

    lost = m.hpa(m.workload("gone", namespace, 1), m.resource("cpu", 80))
    plane.apply(lost)
    assert round_trip(f"hpa/{namespace}/gone")["findings"][0]["code"] == "hpa.target-missing"

    hpas = {"apiGroups": ["autoscaling"], "resources": ["horizontalpodautoscalers"], "verbs": ["get", "list"]}
    monkeypatch.setenv("KUBECONFIG", str(plane.kubeconfig_allowing([hpas], namespace)))
    assert any("denied" in each["reason"] for each in round_trip("checkout")["unread"])  # in the context's namespace


def test_a_live_account(aws, round_trip, saved_text):
    group = health_check_kills_slow_boots(aws, tags={"db_password": "planted-in-a-tag"})
    assert round_trip("asg/render-gpu")["findings"][0]["code"] == "launch.grace-period"
    assert ("NVIDIA" in saved_text(), "s3cr3t" in saved_text(), "planted" in saved_text()) == (True, False, False)
    round_trip(group.launched[-1])
    aws.deny("autoscaling:DescribeScalingActivities")
    assert "scaling activities" in [each["source"] for each in round_trip("render-gpu")["unread"]]


def test_earlier_samples_are_part_of_the_answer():
    saved = Saved(6, m.resource("cpu", 80), cpu=20).status(m.condition("AbleToScale", True, "ScaleDownStabilized"))
    world, recorder = world_of(saved.documents()), Recorder()
    world.history = lambda _: [Sample(at=NOW - timedelta(seconds=100), verdict=Verdict.WAITING, wanted=2)]
    report = why(recorder.watching(world), Target("web"))
    assert report.ends_at != saved.ask().ends_at
    assert bundle_of(recorder, world, Target("web"), "default", report).caveat == ""


def test_racing_reads_all_get_the_result_that_is_kept():
    recorder, results = Recorder(), count()
    queries = [Query("list", name=str(n % 10)) for n in range(500)]
    with ThreadPoolExecutor(8) as pool:
        given = list(pool.map(lambda query: recorder.once(query, lambda: next(results)), queries))
    assert given == [recorder.reads[query] for query in queries]

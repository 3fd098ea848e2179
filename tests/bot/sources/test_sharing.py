"""What concurrent questions and a scan share, and what the check before a write doesn't."""

import threading
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor

import pytest

from bot.cli.text import scan_text
from bot.commands.as_json import report_json
from bot.commands.questions import scan
from bot.settings import ClusterSettings
from bot.slack.messages.answers import scan_answer
from bot.sources import sharing
from bot.sources.cluster.api import ApiError
from bot.sources.cluster.live import LiveSource
from bot.sources.connection import Cluster
from playbooks.model import kinds
from playbooks.model.unread import Gap
from tests import manifests as m
from tests.lab.incidents import hook_holds_scale_in, stage, three_replicas_for_days
from tests.lab.processes import wait_for
from tests.saved import outcome

PATIENCE = 30


@pytest.fixture
def waiting(monkeypatch):
    """Gains an entry for each reader that turns to a shared result."""
    readers = []

    class Counted(Future):
        def result(self, timeout=None):
            readers.append(self)
            return super().result(timeout)

    monkeypatch.setattr(sharing, "Future", Counted)
    return readers


def test_questions_share_a_read_under_way_but_no_finished_one_and_a_write_check_shares_none(
    plane, namespace, cluster, waiting, monkeypatch
):
    call, is_read, may_return = cluster.api.call, threading.Event(), threading.Event()

    def the_first_is_slow(*request):
        reply = call(*request)
        if not is_read.is_set():
            is_read.set()
            may_return.wait(PATIENCE)
        return reply

    def seen_by(world):
        return len(world.deployments(namespace))

    monkeypatch.setattr(cluster.api, "call", the_first_is_slow)
    with ThreadPoolExecutor(5) as pool:
        questions = [pool.submit(seen_by, cluster.world_for_question()) for _ in range(5)]
        wait_for(lambda: is_read.is_set() and len(waiting) == 4)
        plane.apply(m.workload("web", namespace, 0))
        before_a_write = seen_by(cluster.world())
        may_return.set()
    assert ([each.result() for each in questions], before_a_write) == ([0] * 5, 1)
    assert (seen_by(cluster.world_for_question()), len(plane.calls_by_scalewhy(namespace))) == (1, 3)


def test_a_failure_reaches_all_who_shared_the_read_and_is_not_kept(waiting):
    shared = sharing.Sharing()

    def failing():
        wait_for(lambda: len(waiting) == 2)
        raise OSError

    with ThreadPoolExecutor(3) as pool:
        readers = [pool.submit(shared.once, "pods", failing) for _ in range(3)]
    assert ([type(each.exception()) for each in readers], shared.once("pods", lambda: 7)) == ([OSError] * 3, 7)


def test_only_a_question_takes_a_nodes_pods_from_the_servers_cache(plane, cluster):
    for world, is_cached in ((cluster.world(), False), (cluster.world_for_question(), True)):
        name = f"cached-{is_cached}".lower()
        assert list(world.source.pods_on(name)) == []
        (call,) = wait_for(lambda name=name: [each for each in plane.audit_log() if name in each["requestURI"]])
        assert ("resourceVersion=0" in call["requestURI"]) == is_cached


def test_pods_that_share_their_labels_keep_their_own_specs(plane, namespace, cluster):
    for name, cpu in (("a", "5m"), ("b", "7m"), ("c", "5m")):
        spec = {"containers": [{"name": "app", "image": "app", "resources": {"requests": {"cpu": cpu}}}]}
        plane.apply({"apiVersion": "v1", "kind": "Pod", "metadata": m.metadata(name, namespace), "spec": spec})
    a, b, c = LiveSource(cluster.api).list(kinds.POD, namespace)
    assert (a.spec.containers == c.spec.containers, a.spec.containers == b.spec.containers) == (True, False)


def failing(cluster, monkeypatch, path, *statuses):
    call, left = cluster.api._send, list(statuses)

    def answer(client, method, asked, *rest):
        if asked.partition("?")[0].endswith(path) and left:
            raise ApiError(left.pop(), "not now")
        return call(client, method, asked, *rest)

    monkeypatch.setattr(cluster.api, "_send", answer)


def test_an_error_for_a_scans_list_of_usage_is_not_blamed_on_the_hpas(plane, namespace, cluster, monkeypatch):
    three_replicas_for_days(plane, namespace)
    failing(cluster, monkeypatch, f"metrics.k8s.io/v1beta1/namespaces/{namespace}/pods", 504)
    result = scan(cluster.world_for_scan(namespace), namespace)
    assert (outcome(result.reports[0]), len(result.gaps)) == (("held", "hpa.memory-floor", "hpa.rounding"), 1)


def test_a_throttled_read_is_made_again_and_a_write_is_not(plane, namespace, cluster, monkeypatch):
    monkeypatch.setattr("bot.sources.cluster.api.THROTTLED_SECONDS", (0, 0))
    failing(cluster, monkeypatch, "/deployments", *[429] * 6)
    with pytest.raises(ApiError, match="not now"):
        cluster.api.call("POST", f"/apis/apps/v1/namespaces/{namespace}/deployments", {"dryRun": "All"})
    assert cluster.world().deployments(namespace).gap is Gap.UNREACHABLE
    assert cluster.world().deployments(namespace) == []


def test_a_scan_of_one_namespace_sees_nodes_events_and_bounds_its_reads_of_their_pods(plane, namespace, cluster):
    about = {"involvedObject": {"kind": "Node", "name": namespace}, "reason": "ScaleDownFailed"}
    plane.apply({"apiVersion": "v1", "kind": "Event", "metadata": m.metadata(namespace, "default"), **about})
    source, before = cluster.world_for_scan(namespace).source, len(plane.audit_log())
    assert [event.reason for event in source.events("", "Node", namespace)] == ["ScaleDownFailed"]
    assert [list(source.pods_on(f"empty-{number}")) for number in range(40)] == [[]] * 40
    assert len(plane.audit_log()) - before <= 5


def test_a_scan_says_that_it_takes_external_metrics_from_the_status(plane, namespace, cluster):
    deployment = m.workload("web", namespace, 2)
    plane.metrics.external[namespace, "jobs"] = ["10"]
    stage(plane, deployment, m.hpa(deployment, m.external("jobs", m.average("5"))), {"cpu": "5m"})
    result = scan(cluster.world_for_scan(namespace), namespace)
    told = "taken from the HPAs' status"
    assert (told in scan_text(result, ""), told in str(scan_answer(result, "lab", "U1").blocks)) == (True, True)


def test_a_scan_lists_what_aws_can_list_once_and_judges_as_single_reads_do(aws):
    hook_holds_scale_in(aws)
    for number in range(6):
        aws.add_group(f"other-{number}", desired=2)
    aws.clock.is_stopped = True
    cluster, now = Cluster(ClusterSettings()), aws.now()
    in_bulk = scan(cluster.world_for_scan("", now), "").reports
    calls = Counter(name for name, _ in aws.calls)
    assert [calls[f"Describe{each}"] for each in ("AutoScalingGroups", "Policies", "ScheduledActions")] == [1, 1, 1]
    assert [*map(report_json, in_bulk)] == [*map(report_json, scan(cluster.world(now), "").reports)]


def test_a_bulk_read_that_is_denied_is_unread_in_each_report(aws):
    for name in ("a", "b"):
        aws.add_group(name, desired=3)
    aws.deny("autoscaling:DescribePolicies")
    reports = scan(Cluster(ClusterSettings()).world_for_scan(""), "").reports
    assert [any("DescribePolicies" in each.reason for each in report.unread) for report in reports] == [True, True]

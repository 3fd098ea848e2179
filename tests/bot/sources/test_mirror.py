"""The mirror against a real API server of its own, which these tests may restart. No controller runs beside it."""

import gc
import random
import socket
import ssl
import threading
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import urlsplit

import pytest

from bot.commands.as_json import report_json
from bot.commands.questions import scan
from bot.service.audience import Audience
from bot.settings import ClusterSettings
from bot.sources.cluster import mirror
from bot.sources.cluster.api import ApiError
from bot.sources.cluster.live import LiveSource
from bot.sources.connection import Cluster
from playbooks.controllers.cluster_autoscaler import SAFE_TO_EVICT
from playbooks.model import Unread, kinds
from tests import manifests as m
from tests.lab import custom_kinds
from tests.lab.bot_process import documented_rules
from tests.lab.control_plane import ControlPlane
from tests.lab.processes import wait_for

NAMES = [f"app-{number}" for number in range(4)]


class BarePlane(ControlPlane):
    def _start_services(self):
        self._start_api_server(self.folder / "etcd")
        custom_kinds.install(self)


@pytest.fixture(scope="module")
def bare(lab_programs):
    with BarePlane() as plane:
        plane.apply(m.autoscaler("lab"))
        yield plane


@pytest.fixture
def mirroring(bare, monkeypatch):
    monkeypatch.setattr(mirror, "WATCH_SECONDS", 2)
    monkeypatch.setattr(mirror, "LONGEST_RETRY_SECONDS", 1)
    started = []

    def start(rules=None, **settings):
        monkeypatch.setenv("KUBECONFIG", str(bare.kubeconfig_allowing(rules or documented_rules()[0])))
        started.append(cluster := Cluster(ClusterSettings(**settings)))
        cluster.start_mirror()
        return cluster

    yield start
    for cluster in (each for each in started if each.mirror):
        cluster.mirror.stop()


def is_warm(cluster):
    return len(cluster.mirror.snapshot()) == len(mirror.MIRRORED)


def change_something(plane, chance):
    name, number = chance.choice(NAMES), chance.randrange(6)
    workload = m.workload(name, "default", chance.randint(1, 5))
    pod = m.pod(f"{name}-{number}", "default", f"node-{number % 3}", {"cpu": f"{300 * (1 + number)}m"})
    pod["metadata"] |= {"labels": {"app": name}, "annotations": {SAFE_TO_EVICT: chance.choice(["true", "false"])}}
    budget = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": m.metadata(name, "default")}
    obj = chance.choice(
        [
            *[m.owned_by(pod, "ReplicaSet", name)] * 4,
            workload,
            m.hpa(workload, m.resource("cpu", chance.randint(20, 90)), minimum=chance.randint(1, 4)),
            m.node(f"node-{number % 3}", cpu=str(chance.randint(4, 16))),
            budget | {"spec": {"selector": {"matchLabels": {"app": name}}, "minAvailable": chance.randint(0, 3)}},
        ]
    )
    if chance.random() < 0.8:
        plane.apply(obj)
    else:
        with suppress(OSError):  # it may not exist
            plane.call("DELETE", f"{plane.path(obj)}?gracePeriodSeconds=0")


def drop_watches(port):
    """Shuts this process's own connections to the API server, as a load balancer might."""
    for each in gc.get_objects():
        with suppress(OSError):
            if type(each) is ssl.SSLSocket and each.getpeername()[1] == port:
                socket.socket.shutdown(each, socket.SHUT_RDWR)


def test_after_changes_dropped_watches_and_a_restart_answers_equal_those_from_direct_reads(bare, mirroring):
    cluster, chance, now = mirroring(), random.Random(17), datetime.now(UTC)

    def answers(world):
        return [report_json(each) for each in scan(world, "").reports]

    wait_for(lambda: is_warm(cluster))
    faults = [lambda: None, lambda: drop_watches(urlsplit(bare.url).port), bare.restart_api_server]
    for fault in faults:
        for _ in range(40):
            change_something(bare, chance)
        fault()
        wait_for(lambda: bare.get(m.autoscaler("lab")))
        for _ in range(20):
            change_something(bare, chance)
        wait_for(
            lambda: (
                not any(each.is_failure for each in scan(cluster.world(now), "").gaps if "metrics" not in each.source)
            )
        )
        direct = answers(cluster.world(now))
        assert len(direct) >= 4
        wait_for(lambda direct=direct: is_warm(cluster) and answers(cluster.world_for_question(now)) == direct, 30)


def test_a_question_sees_one_moment_and_the_check_before_a_write_sees_the_server(bare, mirroring):
    cluster, node = mirroring(), m.node("newcomer")
    wait_for(lambda: is_warm(cluster))
    earlier = cluster.world_for_question()
    with bare.holding(node):
        assert cluster.world().node("newcomer") is not None
        wait_for(lambda: cluster.world_for_question().node("newcomer"))
        assert (earlier.node("newcomer"), type(cluster.world().source)) == (None, LiveSource)


def test_a_role_without_watch_and_the_switch_in_the_settings_both_read_directly(bare, mirroring):
    rules = [rule | {"verbs": [each for each in rule["verbs"] if each != "watch"]} for rule in documented_rules()[0]]
    before, denied, off = len(bare.audit_log()), mirroring(rules), mirroring(mirror=False)
    wait_for(lambda: sum(e["responseStatus"]["code"] == 403 for e in bare.audit_log()[before:]) >= len(mirror.MIRRORED))
    assert (denied.mirror.snapshot(), off.mirror) == ({}, None)
    with bare.holding(m.node("newcomer")):
        assert [each.world_for_question().node("newcomer").name for each in (denied, off)] == ["newcomer"] * 2


def test_a_confined_channel_sees_no_other_namespace_in_the_mirror(mirroring):
    cluster = mirroring()
    wait_for(lambda: is_warm(cluster))
    world = Audience(["shop"], False, "").view_of(cluster.world_for_question())
    assert [isinstance(each, Unread) for each in (world.deployments("kube-system"), world.pods_on("node-0"))] == [
        True
    ] * 2


def test_a_version_that_the_server_has_forgotten_fails_the_watch_like_any_other_fault(bare, mirroring):
    bare.restart_api_server()  # its cache then knows no earlier version
    cluster = mirroring()
    wait_for(lambda: is_warm(cluster))
    copy = next(each for each in cluster.mirror._copies if each.kind is kinds.DEPLOYMENT)
    expired = mirror._Copy("lab", kinds.DEPLOYMENT, threading.Lock())
    expired._version = "1"
    with pytest.raises(ApiError) as gone:
        expired._watch(cluster.api)
    assert (gone.value.status, len(copy._items) > 0) == (410, True)

"""What people paste instead of objects: kubectl's descriptions and tables, and logs."""

import json
import subprocess

import pytest

from bot.commands.questions import why
from bot.commands.targets import parse_target
from bot.errors import Unresolved
from bot.sources.controller_logs import as_text, log_lines
from bot.sources.files.source import FileSource
from bot.sources.files.unusable import PLAIN_TEXT, for_target
from playbooks.model import kinds
from playbooks.model.hpa import HpaDefaults
from playbooks.model.world import World
from tests import manifests as m
from tests.lab.programs import program
from tests.saved import NOW, Saved, codes, offers, outcome

HEADER = "NAME   REFERENCE   TARGETS   MINPODS   MAXPODS   REPLICAS   AGE\n"
LOG = """\
I0506 11:59:00.1       1 cluster.go:1] node ip-1.ec2.internal cannot be removed: shop/debug is not replicated
I0506 11:59:00.1       1 nodes.go:1] ip-2.ec2.internal was unneeded for 4m0s
I0506 11:59:00.1       1 klogx.go:1] Pod shop/big is unschedulable
I0506 11:59:00.1       1 orchestrator.go:1] Pod shop/big can't be scheduled on workers: Insufficient cpu
I0506 11:59:00.1       1 orchestrator.go:1] No expansion options
"""
ERROR = "E0506 11:59:00.1       1 aws.go:1] Failed: no credentials\ncaused by: AccessDenied\n\tstatus code: 403\n"


@pytest.fixture
def world(tmp_path):
    def of(*texts):
        for at, text in enumerate(texts):
            (tmp_path / f"pasted-{at}.txt").write_text(text)
        source = FileSource([str(tmp_path)], "shop", NOW)
        return World("default", NOW, source, HpaDefaults(), source.account)

    return of


def ask(world, target="web"):
    return why(world, parse_target([target], None))


def test_what_the_real_kubectl_describes_and_lists_gives_the_hpa_back(plane, namespace, world):
    def kubectl(*words):
        return subprocess.check_output([program("kubectl"), f"--kubeconfig={plane.kubeconfig}", *words], text=True)

    metrics = [
        m.resource("cpu", 70),
        m.resource("memory", m.average("300Mi"), container="app"),
        m.per_pod("requests", "1500m"),
        m.of_service("web", "hits", m.value("2k")),
        m.external("queue", m.average("30")),
    ]
    down = {"stabilizationWindowSeconds": 900, "selectPolicy": "Min", "policies": [m.policy("Pods", 1, 120)]}
    plane.apply(m.hpa(m.workload("web", namespace, 3), *metrics, down=down))
    real = world(kubectl("-n", namespace, "get", "hpa", "-o", "json")).hpa(namespace, "web")
    described = world(kubectl("-n", namespace, "describe", "hpa")).hpa(namespace, "web")
    assert [(e.key, e.target) for e in described.metrics] == [(e.key, e.target) for e in real.metrics]
    assert described.spec.behavior == real.spec.behavior
    listed = world(kubectl("get", "hpa", "-A")).hpa(namespace, "web")
    assert (listed.spec.max_replicas, listed.metrics[0], listed.left_out) == (
        10,
        real.metrics[0],
        ["behavior", "names"],
    )


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}web   Deployment/web   memory: 58%/70%, cpu: 3%/65%   1   8   4   12d\n",
        "$ kubectl get hpa\r\nweb\tDeployment/web\tmemory: 58%/70%, cpu: 3%/65%\t1\t8\t4\t3h5m\r\n",
        "```\nshop  horizontalpodautoscaler.autoscaling/web  Deployment/web"
        "  memory:\u00a058%/70%, cpu: 3%/65%  1  8  4  1d\n```",
    ],
)
def test_a_row_gives_an_estimate_however_it_was_pasted(world, text):
    report = ask(world(text))
    assert (codes(report)[0], report.forecast_replicas, report.metrics[0].is_estimate) == ("hpa.memory-floor", 4, True)


@pytest.mark.parametrize(
    ("targets", "expected"),
    [
        ("cpu: 5%/70%", ("unknown", "autoscaler.unmodelled")),
        ("72%/70%", ("unknown", "autoscaler.unmodelled")),
        ("cpu: 72%/70%", ("fine", "hpa.load")),
        ("cpu: 5%/70%, memory: 5%/70% + 1 more...", ("unknown",)),
        ("cpu: <unknown>/70%", ("held", "hpa.metric-failing")),
        ("60%/70%", ("held", "hpa.rounding")),
    ],
)
def test_a_row_promises_nothing_that_it_does_not_show(world, targets, expected):
    report = ask(world(f"{HEADER}web   Deployment/web   {targets}   1   8   4   12d\n"))
    assert (outcome(report), offers(report)) == (expected, [])


def test_the_object_itself_counts_for_more_than_its_row(world):
    row = f"{HEADER}web   Deployment/web   cpu: 60%/70%   1   8   4   12d\n"
    assert outcome(ask(world(row, json.dumps(Saved(2, m.resource("cpu", 80)).documents())))) == ("fine", "hpa.at-min")


@pytest.mark.parametrize(
    "prefix", ["", "12:", "ca.log:12:", "13-", "[pod/cluster-autoscaler-1/app] 2030-05-06T11:59:00Z "]
)
def test_a_log_alone_gives_what_it_shows(world, prefix):
    saved = world("".join(f"{prefix}{line}\n" for line in LOG.splitlines()))
    assert outcome(ask(saved.afresh(), "node/ip-1.ec2.internal")) == ("held", "node.pod-no-controller")
    assert outcome(ask(saved.afresh(), "ip-2.ec2.internal")) == ("waiting", "node.unneeded-timer")
    assert "Insufficient cpu" in ask(saved.afresh(), "pod/big").findings[0].facts["said"]
    with pytest.raises(Unresolved):
        ask(saved, "node/ip-3.ec2.internal")


@pytest.mark.parametrize("prefix", ["", "7:", "ca.log-7-"])
def test_an_error_that_spans_lines_is_one_line(prefix):
    (line,) = log_lines("".join(f"{prefix}{each}\n" for each in ERROR.splitlines()), NOW)
    assert (line.is_error, line.message) == (True, "Failed: no credentials caused by: AccessDenied status code: 403")


def test_json_logs_are_read_and_every_line_survives_a_bundle():
    karpenter = {"level": "ERROR", "time": "2030-05-06T11:59:00Z", "logger": "controller", "controller": "provisioner"}
    karpenter |= {
        "message": "could not schedule",
        "Pod": {"name": "web", "namespace": "shop"},
        "error": "token=hunter22",
    }
    autoscaler = {"ts": NOW.timestamp() * 1000, "caller": "core/static_autoscaler.go:1", "msg": "Failed"}
    records = karpenter, autoscaler, autoscaler | {"v": 4}, {"level": "info", "msg": "another program"}
    lines = list(log_lines(ERROR + "\n".join(map(json.dumps, records)), NOW))
    assert [(each.origin, each.is_error, each.is_karpenters) for each in lines[1:]] == [
        ("provisioner", True, True),
        ("static_autoscaler.go", True, False),
        ("static_autoscaler.go", False, False),
    ]
    assert ("Pod=shop/web" in lines[1].text, "hunter22" in lines[1].text) == (True, False)
    assert list(log_lines("\n".join(map(as_text, lines)), NOW)) == lines


@pytest.mark.parametrize(
    ("kind", "needed"),
    [
        ("", "get hpa"),
        (kinds.NODE.name, "pdb"),
        (kinds.NODE_POOL.name, "nodeclaims"),
        (kinds.GROUP, "scaling-activities"),
    ],
)
def test_the_suggested_command_saves_what_the_target_needs(kind, needed):
    assert needed in for_target(PLAIN_TEXT.about("notes.txt"), kind)

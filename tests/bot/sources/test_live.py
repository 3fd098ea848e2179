from collections import Counter

from bot.commands.questions import scan, why
from bot.commands.targets import Target
from bot.sources.cluster.live import LiveSource
from bot.sources.decode import decode
from playbooks.model import kinds
from tests import manifests as m
from tests.lab.incidents import reasons, settle, stage
from tests.lab.processes import wait_for
from tests.saved import outcome

CPU = m.resource("cpu", 80)


def test_lists_follow_their_pages(plane, namespace, cluster):
    plane.apply(*(m.workload(f"web-{number}", namespace, 0) for number in range(5)))
    assert len(LiveSource(cluster.api, page_size=2).list(kinds.DEPLOYMENT, namespace)) == 5
    assert plane.calls_by_scalewhy(namespace) == [("list", "deployments", 200)] * 3


def test_a_scan_lists_each_kind_once(plane, namespace, cluster):
    workloads = [m.workload(f"web-{number}", namespace, 1) for number in range(4)]
    plane.apply(*workloads, *(m.hpa(each, CPU, m.external("jobs", m.average("5")), minimum=1) for each in workloads))
    reports = scan(cluster.world_for_scan(namespace), namespace).reports
    calls = plane.calls_by_scalewhy(namespace)
    assert len(reports) == 4
    # Which kinds are needed depends on how far the controllers have got, but none is read for each workload.
    assert max(Counter(resource for _, resource, _ in calls).values()) < len(workloads), calls


def test_the_servers_own_v1_form_of_an_hpa_reads_like_its_v2_form(plane, namespace):
    deployment = m.workload("web", namespace, 2)
    metrics = [
        m.resource("memory", m.average("200Mi")),
        m.resource("cpu", 50, "app"),
        m.per_pod("busy", "5"),
        m.of_service("front", "hits", m.value("100")),
        m.of_service("front", "backlog", m.average("7")),
        m.external("jobs", m.average("3")),
        CPU,
    ]
    metrics[5]["external"]["metric"]["selector"] = {"matchLabels": {"queue": "mail"}}
    plane.metrics.external[namespace, "jobs"] = ["6"]
    plane.metrics.custom |= {(namespace, "front", "hits"): "50", (namespace, "front", "backlog"): "4"}
    hpa = m.hpa(deployment, *metrics, down={"stabilizationWindowSeconds": 77, "policies": [m.policy("Pods", 1, 60)]})
    stage(plane, deployment, hpa, {"cpu": "5m", "memory": "20Mi"})
    with plane.controllers_paused():
        old, new = (decode(kinds.HPA, plane.get(hpa | {"apiVersion": f"autoscaling/{v}"})) for v in ("v1", "v2"))
    assert old.metrics == new.metrics
    assert old.written_spec == new.written_spec
    assert old.status.conditions == new.status.conditions
    shown = [
        [any(map(metric.is_reported_by, each.status.current_metrics)) for metric in new.metrics] for each in (old, new)
    ]
    assert shown == [[True, True, False, True, True, True, True]] * 2


def test_a_target_that_the_controller_cannot_find_is_missing_for_us_too(plane, namespace, cluster):
    deployment = m.workload("web", namespace, 1)
    plane.apply(deployment)
    settle(plane, deployment)
    wrong = {"renamed": {"name": "webb"}, "group": {"apiVersion": "extensions/v1beta1"}, "kind": {"kind": "DEPLOYMENT"}}
    for name, mistake in wrong.items():
        hpa = m.hpa(deployment, CPU, name=name)
        hpa["spec"]["scaleTargetRef"] |= mistake
        plane.apply(hpa)
        wait_for(lambda hpa=hpa: "FailedGetScale" in reasons(plane, hpa))
        report = why(cluster.world(), Target(name, namespace=namespace))
        assert (outcome(report), report.findings[0].facts["near"]) == (("held", "hpa.target-missing"), ["web"])


def test_a_kind_in_lower_case_resolves_as_it_does_for_the_controller(plane, namespace, cluster):
    deployment = m.workload("web", namespace, 2)
    stage(plane, deployment, m.hpa(deployment | {"kind": "deployment"}, CPU), {"cpu": "5m"})
    assert outcome(why(cluster.world(), Target("web", namespace=namespace))) == ("fine", "hpa.at-min")

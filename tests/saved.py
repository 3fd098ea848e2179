"""Builds what someone would have saved of one workload, and asks about it."""

import json
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bot.commands.questions import why
from bot.commands.targets import parse_target
from bot.sources.files.source import FileSource
from playbooks.model.hpa import HpaDefaults
from playbooks.model.world import World
from tests import manifests as m

NOW = datetime(2030, 5, 6, 12, tzinfo=UTC)
INCIDENTS = Path(__file__).with_name("incidents")


def ago(seconds):
    return (NOW - timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


class Saved:
    """A workload named web whose containers each request 100m and 100Mi, so that usage reads as percent."""

    def __init__(self, replicas, *metrics, cpu=5, memory=20, kind="Deployment", containers=("app",), **hpa):
        self._containers = [m.container(name, cpu="100m", memory="100Mi") for name in containers]
        self.workload = m.workload("web", "shop", replicas, *self._containers, kind=kind)
        self.workload["status"] = dict.fromkeys(("replicas", "readyReplicas", "updatedReplicas"), replicas)
        self.hpa = m.hpa(self.workload, *metrics, **hpa) if metrics else None
        self.pods, self.samples, self.others = [], [], []
        for _ in range(replicas):
            self.add_pod(cpu=cpu, memory=memory)

    def add_pod(self, cpu=5, memory=20, phase="Running", ready=True, owner=None, version="abc", age=3600, **meta):
        name, labels = f"web-{len(self.pods)}", {"app": "web"}
        if owner is None and self.workload["kind"] in ("Deployment", "Rollout"):
            label = "rollouts-pod-template-hash" if self.workload["kind"] == "Rollout" else "pod-template-hash"
            owner, labels = ("ReplicaSet", f"web-{version}"), labels | {label: version}
        pod = {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": m.metadata(name, "shop", labels=labels, uid=f"uid-{name}", **meta),
            "spec": {"containers": json.loads(json.dumps(self._containers)), "nodeName": "node-1"},
            "status": {
                "phase": phase,
                "startTime": ago(age),
                "conditions": [m.condition("Ready", ready and phase == "Running", lastTransitionTime=ago(age // 2))],
            },
        }
        self.pods.append(m.owned_by(pod, *(owner or (self.workload["kind"], "web"))))
        if phase == "Running" and cpu is not None:
            shares = cpu if isinstance(cpu, dict) else {each["name"]: cpu for each in self._containers}
            usage = [{"name": key, "usage": {"cpu": f"{n}m", "memory": f"{memory}Mi"}} for key, n in shares.items()]
            self.samples.append({"metadata": m.metadata(name, "shop"), "timestamp": ago(0), "containers": usage})
        return pod

    def external(self, name, value):
        items = [{"metricName": name, "value": str(value)}]
        self.others.append(
            {"kind": "ExternalMetricValueList", "apiVersion": "external.metrics.k8s.io/v1beta1", "items": items}
        )
        return self

    def status(self, *conditions, metrics=(), rescaled=None, count=None):
        count = self.workload["spec"]["replicas"] if count is None else count
        self.hpa["metadata"]["creationTimestamp"] = ago(86400)
        self.hpa["status"] = {
            "currentReplicas": count,
            "desiredReplicas": count,
            "conditions": list(conditions),
            "currentMetrics": list(metrics),
            "lastScaleTime": None if rescaled is None else ago(rescaled),
        }
        return self

    def event(self, about, reason, message, count=1, age=60, **more):
        involved = {"kind": about["kind"], "name": about["metadata"]["name"]}
        meta = m.metadata(f"event-{len(self.others)}", "shop")
        event = {
            "involvedObject": involved,
            "reason": reason,
            "message": message,
            "count": count,
            "lastTimestamp": ago(age),
        }
        self.others.append({"apiVersion": "v1", "kind": "Event", "metadata": meta, **event, **more})
        return self

    def under_keda(self, *triggers, conditions=(), status=None, **spec):
        bounds = {
            "minReplicaCount": self.hpa["spec"]["minReplicas"],
            "maxReplicaCount": self.hpa["spec"]["maxReplicas"],
        }
        self.scaled_object = m.scaled_object(self.workload, *triggers, **(bounds | spec))
        self.scaled_object["status"] = {"conditions": list(conditions), **(status or {})}
        m.owned_by(self.hpa, "ScaledObject", "web", "keda.sh/v1alpha1")
        self.others.append(self.scaled_object)
        return self

    def documents(self):
        samples = {"kind": "PodMetricsList", "apiVersion": "metrics.k8s.io/v1beta1", "items": self.samples}
        return [each for each in (self.hpa, self.workload, *self.pods, samples, *self.others) if each]

    def ask(self, target="web"):
        return ask(self.documents(), target)


def world_of(documents, defaults=None, logs=()):
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(documents, file)
        file.flush()
        source = FileSource([file.name, *map(str, logs)], "default", NOW)
        return World("default", NOW, source, defaults or HpaDefaults(), source.account)


def incident(folder, *paths):
    """The World of a saved incident, or of these files instead, and what was asked."""
    expected = json.loads((folder / "expected.json").read_text())
    target, namespace = expected["ask"][0], "".join(expected["ask"][2:])
    source = FileSource(map(str, paths or [folder / "input"]), namespace or "default")
    world = World("default", datetime.fromisoformat(expected["now"]), source, HpaDefaults(), source.account)
    return world, parse_target([target], namespace)


def ask(documents, target="web"):
    return why(world_of(documents), parse_target([target], None))


def reported(name, percent):
    """A resource metric as the HPA's status shows it."""
    return {"type": "Resource", "resource": {"name": name, "current": {"averageUtilization": percent}}}


def codes(report):
    return [finding.code for finding in report.findings]


def notes(report):
    return [finding.code for finding in report.notes]


def outcome(report):
    return report.verdict, *codes(report)


def offers(report):
    return [fix.kind for fix in report.fixes]


def change(fix):
    return [line.strip() for line in fix.change]

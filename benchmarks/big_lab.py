"""The lab's real API server on a store that is filled once and kept, and the stand-ins around it.

No controller runs: on two cores they would be what gets measured.
"""

import itertools
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from benchmarks import population
from tests import manifests as m
from tests.lab.aws import Aws
from tests.lab.bot_process import documented_rules
from tests.lab.control_plane import ControlPlane
from tests.lab.kubelets import serve_logs, stamp
from tests.lab.metrics_apis import MetricsApis
from tests.lab.processes import sealed_environment

CHURN, LIVING_JOBS = "default", 200
STORES = Path(__file__).parents[1] / ".bench"


class BigPlane(ControlPlane):
    def __init__(self, nodes):
        self.store = STORES / f"{nodes}-nodes-{population.REVISION}"
        self.nodes, self.apps = nodes, population.apps(nodes)
        self.objects = nodes * (population.PODS_A_NODE + 7)  # with its node, HPA, workloads and events

    def calls(self):
        """The audit log has two lines for a call that streams."""
        return len({entry["auditID"] for entry in self.audit_log()})

    def _start_services(self):
        filled = self.store / "filled"
        if not filled.exists():
            shutil.rmtree(self.store, ignore_errors=True)
        self.store.mkdir(parents=True, exist_ok=True)
        self._start_api_server(self.store / "etcd", "--event-ttl=87600h")
        self.metrics = self._stack.enter_context(_Metrics(self))
        if not filled.exists():
            print(f"Filling {self.store.name}, once. It takes some minutes.", file=sys.stderr)
            self._fill()
            filled.touch()
        self._run_autoscaler()
        self.call("DELETE", f"/api/v1/namespaces/{CHURN}/pods?gracePeriodSeconds=0")
        self.load(self.apps)

    def load(self, apps):
        """Gives these the usage, and their HPAs the settings and status, of their moods."""

        def set_up(app):
            hpa = population.autoscaler_of(app)
            self.patch(hpa, {"spec": hpa["spec"]})
            self.patch(hpa, {"status": hpa["status"]}, "status")

        self.apps = apps
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(set_up, apps))

    def churn(self, seconds, changes_a_second):
        """Pods come and go, a few hundred at a time."""
        app, start = self.apps[1], time.monotonic()

        def pod(number):
            where = f"job-{number}", CHURN, {"job": str(number // 50)}
            return population.running_pod(
                *where, population.pod_spec(app), number % self.nodes, ("Job", f"job-{number // 50}")
            )

        # Each pod is made, started and deleted, which is three changes.
        for number in range(seconds * changes_a_second // 3):
            time.sleep(max(0, start + 3 * number / changes_a_second - time.monotonic()))
            self._create(pod(number))
            if number >= LIVING_JOBS:
                self.call("DELETE", f"{self.path(pod(number - LIVING_JOBS))}?gracePeriodSeconds=0")

    def _run_autoscaler(self):
        """Its pod, with as long a log as scalewhy reads."""
        busy = itertools.cycle(population.node_name(n) for n in range(self.nodes) if not population.is_light(n))
        told = (f"Node {name} unremovable: cpu requested is above" for name in itertools.islice(busy, 10_000))
        log = "".join(
            f"I{datetime.now(UTC):%m%d %H:%M:%S}.000000       1 eligibility.go:163] {each}\n" for each in told
        )
        server = serve_logs(self, {"cluster-autoscaler": log})
        self._stack.callback(server.shutdown)
        kubelet = {"addresses": [{"type": "InternalIP", "address": "127.0.0.1"}]}
        kubelet["daemonEndpoints"] = {"kubeletEndpoint": {"Port": server.server_port}}
        self.patch(population.node(1), {"status": kubelet}, "status")
        template = m.autoscaler("lab")["spec"]["template"]
        where = "cluster-autoscaler-0", "kube-system", template["metadata"]["labels"]
        self.apply(population.running_pod(*where, template["spec"], 1, ("ReplicaSet", "cluster-autoscaler")))

    def _fill(self):
        for name in {app.namespace for app in self.apps}:
            self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(self._create, population.everything(self.apps, self.nodes)))

    def _create(self, obj):
        path = self.path(obj)
        self.request("POST", f"{path.rpartition('/')[0]}?fieldManager=kube-controller-manager", obj)
        if "status" in obj and obj["kind"] != "Node":
            self.request("PATCH", f"{path}/status?fieldManager=kubelet", {"status": obj["status"]}, "merge-patch+json")


class _Metrics(MetricsApis):
    """From memory, as metrics-server answers."""

    def __init__(self, plane):
        super().__init__(plane)
        self.external = {(app.namespace, "queue"): ["200"] for app in plane.apps}

    def _samples(self, namespace, selector):
        apps = (each for each in self._plane.apps if namespace in (None, each.namespace))
        chosen, now = [each for each in apps if not selector or each.name in selector], stamp()
        return [
            {"metadata": m.metadata(name, app.namespace, labels=app.labels), "timestamp": now, "window": "15s"}
            | {"containers": [{"name": "app", "usage": app.usage}]}
            for app in chosen
            for name in app.pods
        ]


@contextmanager
def big_lab(nodes):
    with ExitStack() as stack:
        plane, aws = stack.enter_context(BigPlane(nodes)), stack.enter_context(Aws())
        numbers = itertools.count()
        aws.rewind(population.DAY)
        with patch("tests.lab.aws.instance.new_id", lambda _: population.instance_id(next(numbers))):
            for number in range(nodes // population.NODES_A_GROUP):
                size = {"minimum": 1, "maximum": 50, "desired": population.NODES_A_GROUP}
                aws.add_group(f"workers-{number:02}", tags=m.discovery_tags("lab"), **size)
        aws.advance(population.DAY)
        aws.clock.is_stopped = True
        kubeconfig = plane.kubeconfig_allowing(documented_rules()[0])
        environment = sealed_environment(KUBECONFIG=kubeconfig, **aws.environment)
        yield SimpleNamespace(plane=plane, aws=aws, folder=plane.folder, kubeconfig=kubeconfig, environment=environment)

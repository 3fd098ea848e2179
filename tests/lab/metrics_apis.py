"""Plays the three metrics APIs behind the real aggregator."""

import json
import re
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlparse

from tests.lab.kubelets import stamp
from tests.lab.processes import wait_for

GROUPS = {"metrics.k8s.io": "v1beta1", "external.metrics.k8s.io": "v1beta1", "custom.metrics.k8s.io": "v1beta2"}
_NOT_FOUND = {
    "kind": "Status",
    "apiVersion": "v1",
    "status": "Failure",
    "code": 404,
    "reason": "NotFound",
    "message": "the server could not find the metric",
}


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_):
        pass  # the API server hangs up on its probes


class MetricsApis:
    def __init__(self, plane):
        self.usage = {}  # namespace: (pod name, container name) -> {"cpu": ..., "memory": ...} or None
        self.custom = {}  # (namespace, object name, metric): quantity
        self.external = {}  # (namespace, lower-cased metric): [quantity, ...]
        self.lists_pods = True
        self._plane = plane

    def __enter__(self):
        apis = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self):
                url = urlparse(self.path)
                found = apis._reply(unquote(url.path), parse_qs(url.query).get("labelSelector", [""])[0])
                body = json.dumps(found or _NOT_FOUND).encode()
                self.send_response(200 if found else 404)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = _Server(("127.0.0.1", 0), Handler)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self._plane.folder / "tls.crt", self._plane.folder / "tls.key")
        self._server.socket = tls.wrap_socket(self._server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        self._register()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def _register(self):
        service = {"name": "metrics", "namespace": "kube-system"}
        loopback = {"type": "ExternalName", "externalName": "localhost"}
        self._plane.apply({"apiVersion": "v1", "kind": "Service", "metadata": service, "spec": loopback})
        for group, version in GROUPS.items():
            spec = {"group": group, "version": version, "groupPriorityMinimum": 100, "versionPriority": 100}
            spec |= {"insecureSkipTLSVerify": True, "service": service | {"port": self._server.server_address[1]}}
            metadata = {"name": f"{version}.{group}"}
            self._plane.apply(
                {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": metadata, "spec": spec}
            )
            wait_for(lambda root=f"/apis/{group}/{version}": self._plane.call("GET", root))

    def _reply(self, path, selector):
        match = re.fullmatch(r"/apis/([^/]+)/([^/]+)(?:/namespaces/([^/]+))?(?:/(.+))?", path)
        if not match or match[1] not in GROUPS:
            return None
        group, version, namespace, rest = match.groups()
        head = {"apiVersion": f"{group}/{version}", "metadata": {}}
        if not rest:
            kind = "PodMetrics" if group == "metrics.k8s.io" else "MetricValueList"
            pods = {"name": "pods", "singularName": "", "namespaced": True, "kind": kind, "verbs": ["get", "list"]}
            return {
                "kind": "APIResourceList",
                "apiVersion": "v1",
                "groupVersion": head["apiVersion"],
                "resources": [pods],
            }
        if group == "metrics.k8s.io" and not self.lists_pods:
            return None
        if group == "metrics.k8s.io":
            return head | {"kind": "PodMetricsList", "items": self._samples(namespace, selector)}
        if group == "external.metrics.k8s.io":
            values = self.external.get((namespace, rest))
            items = [{"metricName": rest, "timestamp": stamp(), "value": value} for value in values or ()]
            return None if values is None else head | {"kind": "ExternalMetricValueList", "items": items}
        items = self._custom_values(namespace, *rest.split("/"), selector) if rest.count("/") == 2 else []
        return head | {"kind": "MetricValueList", "items": items} if items else None

    def _samples(self, namespace, selector):
        return [*filter(None, map(self._pod_metrics, self._plane.pods(namespace, selector)))]

    def _custom_values(self, namespace, resource, name, metric, selector):
        names = [pod["metadata"]["name"] for pod in self._plane.pods(namespace, selector)] if name == "*" else [name]
        kind = resource.partition(".")[0].removesuffix("s").title()
        return [
            {
                "describedObject": {"kind": kind, "namespace": namespace, "name": each},
                "metric": {"name": metric},
                "timestamp": stamp(),
                "value": value,
            }
            for each in names
            if (value := self.custom.get((namespace, each, metric)))
        ]

    def _pod_metrics(self, pod):
        meta, spec = pod["metadata"], pod["spec"]
        usage = self.usage.get(meta["namespace"])
        if usage is None or pod["status"].get("phase") != "Running":
            return None
        sidecars = [each for each in spec.get("initContainers", []) if each.get("restartPolicy") == "Always"]
        figures = ((each["name"], usage(meta["name"], each["name"])) for each in spec["containers"] + sidecars)
        containers = [{"name": name, "usage": figure} for name, figure in figures if figure is not None]
        metadata = {key: meta.get(key) for key in ("name", "namespace", "labels")}
        sample = {"metadata": metadata, "timestamp": stamp(), "window": "15s", "containers": containers}
        return sample if containers else None

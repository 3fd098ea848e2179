"""Plays the kubelets: starts scheduled pods, confirms the stop of deleted ones, and serves logs."""

import ssl
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import requests

NODE = "node-a"
SCRIPTED = "lab/scripted"  # a pod with this label keeps the status that its test gave it


def stamp(seconds_ago=0):
    return (datetime.now(UTC) - timedelta(seconds=seconds_ago)).strftime("%Y-%m-%dT%H:%M:%SZ")


def serve_logs(plane, logs):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(logs.get(self.path.partition("?")[0].rpartition("/")[2], "").encode())

        def log_message(self, *_):
            pass

    server, tls = ThreadingHTTPServer(("127.0.0.1", 0), Handler), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(plane.folder / "tls.crt", plane.folder / "tls.key")
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


class Kubelets:
    def __init__(self, plane):
        self.unready = set()  # (namespace, pod name)
        self.never_exit = set()  # namespaces whose deleted pods stay Terminating
        self.logs = {}  # by container name
        self._plane = plane
        self._stopped = threading.Event()

    def __enter__(self):
        size = {"cpu": "1000", "memory": "4000Gi", "pods": "5000"}
        status = {"capacity": size, "allocatable": size, "conditions": [{"type": "Ready", "status": "True"}]}
        self._server = serve_logs(self._plane, self.logs)
        status["addresses"] = [{"type": "InternalIP", "address": "127.0.0.1"}]
        status["daemonEndpoints"] = {"kubeletEndpoint": {"Port": self._server.server_port}}
        self._plane.call("POST", "/api/v1/nodes", {"metadata": {"name": NODE}, "status": status})
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self._thread.join()
        self._server.shutdown()
        self._server.server_close()

    def _run(self):
        while not self._stopped.wait(0.2):
            try:
                for pod in self._plane.pods(selector=f"!{SCRIPTED}"):
                    self._sync(pod)
            except requests.RequestException:
                continue  # a pod vanished or changed under us; the next pass sees the new state

    def _sync(self, pod):
        meta, status, path = pod["metadata"], pod["status"], self._plane.path(pod)
        if not pod["spec"].get("nodeName") or status.get("phase") in ("Succeeded", "Failed"):
            return
        if meta.get("deletionTimestamp"):
            if meta["namespace"] not in self.never_exit and meta.get("deletionGracePeriodSeconds"):
                self._plane.call("DELETE", f"{path}?gracePeriodSeconds=0")
            return
        ready = str((meta["namespace"], meta["name"]) not in self.unready)
        if not any(each["type"] == "Ready" and each["status"] == ready for each in status.get("conditions", [])):
            since = stamp(3600)  # past the HPA's CPU initialization period
            conditions = [{"type": "Ready", "status": ready, "lastTransitionTime": since}]
            running = {"phase": "Running", "startTime": since, "conditions": conditions}
            self._plane.patch(
                pod, {"metadata": {"resourceVersion": meta["resourceVersion"]}, "status": running}, "status"
            )

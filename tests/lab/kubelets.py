"""Plays the kubelets: starts scheduled pods, and confirms the stop of deleted ones."""

import threading
from datetime import UTC, datetime, timedelta

import requests

NODE = "node-a"
SCRIPTED = "lab/scripted"  # a pod with this label keeps the status that its test gave it


def stamp(seconds_ago=0):
    return (datetime.now(UTC) - timedelta(seconds=seconds_ago)).strftime("%Y-%m-%dT%H:%M:%SZ")


class Kubelets:
    def __init__(self, plane):
        self.unready = set()  # (namespace, pod name)
        self.never_exit = set()  # namespaces whose deleted pods stay Terminating
        self._plane = plane
        self._stopped = threading.Event()

    def __enter__(self):
        size = {"cpu": "1000", "memory": "4000Gi", "pods": "5000"}
        status = {"capacity": size, "allocatable": size, "conditions": [{"type": "Ready", "status": "True"}]}
        self._plane.call("POST", "/api/v1/nodes", {"metadata": {"name": NODE}, "status": status})
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self._thread.join()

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

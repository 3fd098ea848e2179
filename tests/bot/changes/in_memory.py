"""A saved cluster that takes writes, for the turns of a plan that would be slow or hard to stage on the real server."""

import copy
import json
from collections import defaultdict
from datetime import timedelta

from msgspec.structs import replace

from bot.commands.targets import Target
from bot.sources.cluster.api import ApiError, NoAnswer
from bot.sources.cluster.paths import path_of
from playbooks.fixes.kinds.hpa_set_behavior import SetWindow
from playbooks.fixes.kinds.node_drain import DrainNodes
from playbooks.fixes.kinds.pod_delete import DeletePods
from playbooks.model import kinds
from playbooks.model.fix import FixRequest
from playbooks.model.kinds import Ref
from playbooks.model.past import NoPast
from playbooks.model.steps import value_at
from tests import manifests as m
from tests.lab.bot_process import APPROVER, ASKER
from tests.office import Office
from tests.saved import Saved
from tests.saved_groups import SavedGroup

HPA, GROUP = Ref("lab", kinds.HPA.name, "shop", "web"), Ref("lab", kinds.GROUP, "", "workers")
FINISHED = ("web-3", "web-4")


def no_answer():
    return NoAnswer("timed out", is_down=False)


class Api:
    """Each call is a "read", a "dry run", a "write" or an "event"."""

    def __init__(self, objects):
        self.objects, self.written, self.events = objects, [], []
        self._ahead = defaultdict(list)

    def before_next(self, call, *turns):
        """Each of the next such calls meets one turn: an error to get, a function to run first, or None."""
        self._ahead[call] += turns

    def count(self, method):
        return [each for each, _ in self.written].count(method)

    def call(self, method, path, query=None, body=None, media="json", *, before_send=None):
        if before_send:
            before_send()
        call = "read" if method == "GET" else "event" if path.endswith("/events") else "write"
        call = "dry run" if "dryRun" in (query or {}) else call
        turn = self._ahead[call].pop(0) if self._ahead[call] else None
        if isinstance(turn, BaseException):
            raise turn
        if turn:
            turn()
        if call == "event":
            self.events.append(body)
            return b"{}"
        found = next((each for each in self.objects if _path(each) == path.removesuffix("/eviction")), None)
        if found is None:
            raise ApiError(404, "not found")
        after = _patched(found, body) if method == "PATCH" else found
        if call == "write":
            self.written.append((method, found["metadata"]["name"]))
            found.update(after) if method == "PATCH" else self.objects.remove(found)
        return json.dumps(after).encode()


def _path(found):
    meta = found["metadata"]
    return path_of(kinds.known_kind(found["kind"], found["apiVersion"]), meta.get("namespace", ""), meta["name"])


def _patched(found, operations):
    after = copy.deepcopy(found)
    for operation in operations:
        keys = operation["path"].split("/")[1:]
        *parents, key = (int(each) if each.isdecimal() else each.replace("~1", "/") for each in keys)
        if operation["op"] == "test" and value_at(after, (*parents, key)) != operation["value"]:
            raise ApiError(422, "the server rejected our request due to an error in our request")
        if operation["op"] == "remove":
            del value_at(after, parents)[key]
        elif operation["op"] != "test":
            value_at(after, parents)[key] = operation["value"]
    if value_at(after, ("spec", "unschedulable")):
        after["metadata"]["managedFields"] = [{"manager": "scalewhy", "fieldsV1": {"f:spec": {"f:unschedulable": {}}}}]
    return after


class Cluster:
    """An HPA named web with two finished pods, and a group of three nodes, whose first runs both pods of api."""

    def __init__(self):
        self.saved = SavedGroup(serving=3, flags=[])
        self.node = self.saved.node_of(self.saved.serving[0])
        self.saved.objects.append(m.workload("api", "shop", 2, kind="ReplicaSet"))
        for name in ("api-0", "api-1"):
            self.start(name, on=0)
        web = Saved(3, m.resource("cpu", 80), cpu=61)
        self.hpa, self.finished = web.hpa, [web.add_pod(phase="Succeeded") for _ in FINISHED]
        for pod in web.pods:
            pod["spec"]["nodeName"] = f"node-{self.saved.serving[2]}"
        for each in web.documents():
            (self.saved.objects if "metadata" in each else self.saved.replies).append(each)
        for each in self.saved.objects:
            each["metadata"] |= {"uid": f"uid-{each['metadata']['name']}", "resourceVersion": "1"}
        self.api, self.unread = Api(self.saved.objects), []
        self.pasts = NoPast()

    def start(self, name, on=1):
        pod = self.saved.pod(name, self.saved.serving[on])
        m.owned_by(pod, "ReplicaSet", "api")["metadata"]["labels"] = {"app": "api"}

    @property
    def is_cordoned(self):
        return self.node["spec"].get("unschedulable", False)

    def world_for_scan(self, _):
        return self.world()

    def world(self):
        world = self.saved.world()
        world.cluster = "lab"
        for each in self.unread:
            world.lacks(each)
        return world


class MemoryOffice(Office):
    def __init__(self, store):
        super().__init__(Cluster(), store, Target("web", namespace="shop"))
        self.api = self.cluster.api

    def edit(self, target, edit):
        return self.desk.propose(FixRequest(target, edit), ASKER, "C1", "1.0")

    def setting(self):
        """A patch with no effect to watch for."""
        return self.edit(HPA, SetWindow(1))

    def deletion(self):
        return self.edit(HPA, DeletePods(FINISHED))

    def drain(self):
        name = self.cluster.node["metadata"]["name"]
        return self.edit(Ref("lab", kinds.NODE.name, "", name), DrainNodes((name,)))

    def changed(self, plan, **fields):
        return self.store.update_plan(plan.id, lambda stored: replace(stored, **fields))

    def approve(self, plan):
        return self.desk.decide(plan.id, APPROVER, "2.0", approve=True)

    def stalled_drain(self):
        """It has cordoned the node and evicted one pod, and waits for the replacement."""
        return self.look(self.approve(self.drain()))

    def is_due(self, **within):
        """Whether a worker would take any plan by then."""
        return self.store.claim_due("lab", self.clock() + timedelta(**within), timedelta()) is not None

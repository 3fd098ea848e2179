"""A cluster's objects in memory: each kind is listed once, and then watched. Upstream: client-go's reflector."""

import logging
import random
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from http import HTTPStatus

import msgspec

from bot.errors import Problem
from bot.sources.cluster.alike import sharing_parts
from bot.sources.cluster.api import READ_SECONDS, ApiError, KubernetesApi, NoAnswer
from bot.sources.cluster.live import PAGE_SIZE
from bot.sources.cluster.pages import decode_item, read_list
from bot.sources.cluster.paths import path_of
from bot.sources.decode import MALFORMED
from bot.sources.index import Index
from bot.sources.undecoded import Undecoded
from playbooks.model import Pod, kinds
from playbooks.model.kinds import Kind
from playbooks.model.meta import Resource

log = logging.getLogger(__name__)

MIRRORED = (
    kinds.POD,
    kinds.NODE,
    kinds.HPA,
    kinds.SCALED_OBJECT,
    *kinds.WORKLOAD_KINDS,
    kinds.DAEMON_SET,
    kinds.BUDGET,
    kinds.EVENT,
    kinds.VOLUME_CLAIM,
    kinds.VOLUME,
    kinds.NODE_POOL,
    kinds.NODE_CLAIM,
    *kinds.REFINING_KINDS,
)
# A watch is renewed this often, since a connection that has died in silence shows in no other way.
WATCH_SECONDS, SLACK_SECONDS, BETWEEN_WATCHES_SECONDS = 30, 5, 1
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 1, 60
REFUSED_RETRY_SECONDS = 300
MOST_PEERS = 5000
Item = Resource | Undecoded
Snapshot = Mapping[Kind, Callable[[], Index]]


class _Metadata(msgspec.Struct):
    name: str = ""
    namespace: str = ""
    version: str = msgspec.field(default="", name="resourceVersion")


class _Identity(msgspec.Struct):
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)
    code: int = 0  # of an error


class _Change(msgspec.Struct):
    type: str
    object: msgspec.Raw


class Mirror:
    def __init__(self, name: str, api: Callable[[], KubernetesApi]) -> None:
        self._lock, self._stopped = threading.Lock(), threading.Event()
        self._started_at = time.monotonic()
        self._copies = [_Copy(name, kind, self._lock) for kind in MIRRORED]
        for copy in self._copies:
            threading.Thread(target=copy.follow, args=(api, self._stopped), name=f"mirror-{name}", daemon=True).start()

    def snapshot(self) -> Snapshot:
        """Of the kinds that are up to date, all at one moment. Later changes don't show in it."""
        with self._lock:
            return {copy.kind: copy.frozen() for copy in self._copies if time.monotonic() < copy.fresh_until}

    @property
    def age(self) -> float:
        return time.monotonic() - self._started_at

    @property
    def is_warming(self) -> bool:
        """Some kind has been neither listed nor refused yet."""
        return any(not copy.fresh_until and not copy.has_failed for copy in self._copies)

    def stop(self) -> None:
        self._stopped.set()


class _Copy:
    """One kind's objects."""

    def __init__(self, cluster: str, kind: Kind, lock: threading.Lock) -> None:
        self.kind, self.fresh_until, self.has_failed = kind, 0.0, False
        self._cluster, self._lock, self._version = cluster, lock, ""
        self._items: dict[tuple[str, str], Item] = {}
        self._frozen: Callable[[], Index] | None = None
        self._peers: dict[object, Item] = {}  # a pod of each workload, with which the next can share its parts

    def frozen(self) -> Callable[[], Index]:
        """It is indexed only if someone reads it, and then serves everyone until the next change."""
        if self._frozen is None:
            self._frozen = cache(partial(_indexed, list(self._items.values())))
        return self._frozen

    def follow(self, api: Callable[[], KubernetesApi], stopped: threading.Event) -> None:
        """After any failure it lists anew, since a watch that resumes doesn't say when it has caught up."""
        pause, last_failure = FIRST_RETRY_SECONDS, ""
        while not stopped.is_set():
            try:
                self._list(api())
                while not stopped.is_set():
                    self._watch(api())
                    pause, last_failure = FIRST_RETRY_SECONDS, ""
            except (ApiError, NoAnswer, Problem, *MALFORMED) as error:
                with self._lock:
                    self.fresh_until, self.has_failed, self._items, self._frozen = 0.0, True, {}, None
                status = error.status if isinstance(error, ApiError) else 0
                if str(error) != last_failure and status not in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
                    log.info("cluster %s: %s are read directly for now: %s", self._cluster, self.kind.resource, error)
                is_refused, last_failure = status in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND), str(error)
                stopped.wait(random.uniform(pause / 2, pause))
                # A server that has just started may refuse what it allows a moment later.
                pause = min(2 * pause, REFUSED_RETRY_SECONDS if is_refused else LONGEST_RETRY_SECONDS)

    def _list(self, api: KubernetesApi) -> None:
        def keyed(items: Iterator[msgspec.Raw]) -> dict[tuple[str, str], Item]:
            decoded: Iterable[Item] = (decode_item(self.kind, item) for item in items)
            shared = sharing_parts(decoded) if self.kind is kinds.POD else decoded
            return {(each.namespace or "", each.name or ""): each for each in shared}

        def note(version: str) -> None:
            self._version = version

        # A role that lacks `watch` is found out before a whole list is read for nothing.
        path, of_nothing = (
            path_of(self.kind, ""),
            {"watch": "1", "timeoutSeconds": "1", "fieldSelector": "metadata.name=-"},
        )
        with api.stream(path, of_nothing, READ_SECONDS):
            pass
        items = read_list(api, path, {"limit": str(PAGE_SIZE)}, keyed, lambda _: None, note)
        with self._lock:
            self._items, self._frozen = items, None

    def _watch(self, api: KubernetesApi) -> None:
        query = {"watch": "1", "resourceVersion": self._version, "allowWatchBookmarks": "true"}
        patience, asked_at = WATCH_SECONDS + SLACK_SECONDS, time.monotonic()
        with api.stream(path_of(self.kind, ""), query | {"timeoutSeconds": str(WATCH_SECONDS)}, patience) as lines:
            # A proxy that holds a watch back until its end has only old news.
            is_prompt = time.monotonic() - asked_at < SLACK_SECONDS
            self.fresh_until = asked_at + patience if is_prompt else 0
            for line in lines:
                self._apply(msgspec.json.decode(line, type=_Change))
        if time.monotonic() - asked_at < min(BETWEEN_WATCHES_SECONDS, WATCH_SECONDS / 2):
            raise NoAnswer("the server ended the watch at once", is_down=False)
        self.fresh_until = min(self.fresh_until, time.monotonic() + BETWEEN_WATCHES_SECONDS)

    def _apply(self, change: _Change) -> None:
        identity = msgspec.json.decode(change.object, type=_Identity)
        if change.type == "ERROR":
            raise ApiError(identity.code, f"the watch ended with status {identity.code}")
        key = identity.metadata.namespace, identity.metadata.name
        item = self._decoded(change.object) if change.type in ("ADDED", "MODIFIED") else None
        # Many changes are to fields that no rule reads.
        if change.type != "BOOKMARK" and item != self._items.get(key):
            with self._lock:
                self._frozen = None
                if item is None:
                    del self._items[key]
                else:
                    self._items[key] = item
        self._version = identity.metadata.version

    def _decoded(self, raw: msgspec.Raw) -> Item:
        item = decode_item(self.kind, raw)
        if isinstance(item, Pod) and (owner := item.metadata.controller):
            if len(self._peers) > MOST_PEERS:
                self._peers.clear()
            *_, item = sharing_parts([self._peers.setdefault((item.namespace, owner.name), item), item])
        return item


def _indexed(items: Sequence[Item]) -> Index:
    found = (each for each in items if not isinstance(each, Undecoded))
    return Index(found, [each for each in items if isinstance(each, Undecoded)])

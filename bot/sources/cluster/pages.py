"""A list, page by page. The next page is fetched while this one is decoded."""

import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from http import HTTPStatus
from typing import Any, TypeVar

import msgspec

from bot.sources.cluster.api import ApiError, KubernetesApi
from bot.sources.decode import MALFORMED, quantity_hook, try_decode
from bot.sources.undecoded import Undecoded
from playbooks.model import kinds
from playbooks.model.cluster import Node
from playbooks.model.kinds import Kind
from playbooks.model.meta import Resource
from playbooks.model.pods import Pod, PodMetrics

T = TypeVar("T")
# The bulk of any cluster goes straight from bytes into the few fields in use.
_STRAIGHT: dict[Kind, type] = {kinds.POD: Pod, kinds.NODE: Node, kinds.POD_METRICS: PodMetrics}


class _ListMeta(msgspec.Struct):
    next_page: str = msgspec.field(default="", name="continue")
    version: str = msgspec.field(default="", name="resourceVersion")


class _Page(msgspec.Struct):
    metadata: _ListMeta = msgspec.field(default_factory=_ListMeta)
    # Decoded one by one: a whole page at once would keep the interpreter from every other thread.
    items: list[msgspec.Raw] | None = None


def read_list(
    api: KubernetesApi,
    path: str,
    query: dict[str, str],
    gather: Callable[[Iterator[msgspec.Raw]], T],
    counted: Callable[[int], None],
    versioned: Callable[[str], None] = lambda _: None,
) -> T:
    """A list whose snapshot expires between pages is read anew in one piece, as client-go's pager does."""
    try:
        return gather(_items_at(api, path, query, counted, versioned))
    except ApiError as error:
        if error.status != HTTPStatus.GONE:
            raise
    return gather(_items_at(api, path, query | {"limit": ""}, counted, versioned))


def decode_item(kind: Kind, item: msgspec.Raw) -> Resource | Undecoded:
    if kind in _STRAIGHT:
        try:
            return _decoder(kind).decode(item)
        except MALFORMED:
            pass  # a metrics adapter may write null for what is empty, which the general way allows for
    return try_decode(kind, json.loads(bytes(item)))


def _items_at(
    api: KubernetesApi,
    path: str,
    query: dict[str, str],
    counted: Callable[[int], None],
    versioned: Callable[[str], None],
) -> Iterator[msgspec.Raw]:
    def fetch(asked: dict[str, str]) -> _Page:
        given = {key: value for key, value in asked.items() if value}
        return msgspec.json.decode(api.call("GET", path, given), type=_Page)

    page, count = fetch(query), 0
    versioned(page.metadata.version)
    with ThreadPoolExecutor(1, "page") as fetcher:
        while token := page.metadata.next_page:
            # The token holds the version, and the server refuses to be given both.
            coming = fetcher.submit(fetch, query | {"continue": token, "resourceVersion": ""})
            yield from page.items or ()
            counted(count := count + len(page.items or ()))
            page = coming.result()
    yield from page.items or ()


@cache
def _decoder(kind: Kind) -> "msgspec.json.Decoder[Resource]":
    hook: Any = lru_cache(4096, typed=True)(quantity_hook)  # most quantities are the same few
    return msgspec.json.Decoder(_STRAIGHT[kind], dec_hook=hook)

"""A list, page by page. The next page is fetched while this one is decoded."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from typing import Any, TypeVar

import msgspec

from bot.sources.cluster.api import KubernetesApi
from bot.sources.decode import convert, quantity_hook

T = TypeVar("T")


class _ListMeta(msgspec.Struct):
    next_page: str = msgspec.field(default="", name="continue")


class _Page(msgspec.Struct):
    metadata: _ListMeta = msgspec.field(default_factory=_ListMeta)
    # Decoded one by one: a whole page at once would keep the interpreter from every other thread.
    items: list[msgspec.Raw] | None = None


def items_at(
    api: KubernetesApi, path: str, query: dict[str, str], item_type: type[T], counted: Callable[[int], None]
) -> Iterator[T]:
    def fetch(**more: str) -> _Page:
        asked = {key: value for key, value in (query | more).items() if value}
        return msgspec.json.decode(api.call("GET", path, asked), type=_Page)

    page, count, decoder = fetch(), 0, _decoder(item_type)  # type: ignore[arg-type]
    with ThreadPoolExecutor(1, "page") as fetcher:
        while True:
            coming = fetcher.submit(fetch, **{"continue": token}) if (token := page.metadata.next_page) else None
            for item in page.items or ():
                try:
                    yield decoder.decode(item)
                except msgspec.ValidationError:  # a metrics adapter may write null for what is empty
                    yield convert(msgspec.json.decode(item), item_type)
            if coming is None:
                return
            counted(count := count + len(page.items or ()))
            page = coming.result()


@cache
def _decoder(item_type: type) -> "msgspec.json.Decoder[Any]":
    hook = lru_cache(4096, typed=True)(quantity_hook)  # most quantities are the same few
    return msgspec.json.Decoder(item_type, dec_hook=hook)

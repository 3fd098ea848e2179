"""Pods come sorted by name, so a workload's follow one another. What they have in common is kept once."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from bot.sources.undecoded import Undecoded
from playbooks.model.pods import Pod


def sharing_parts(items: Iterable[Any]) -> Iterator[Any]:
    previous = None
    for item in items:
        if isinstance(item, Undecoded):
            yield item
            continue
        if previous and item.metadata.labels == previous.metadata.labels:
            item.metadata.labels = previous.metadata.labels
            if isinstance(item, Pod):
                alike = replace(previous.spec, node_name=item.spec.node_name, volumes=item.spec.volumes)
                item.spec = alike if alike == item.spec else item.spec
        yield (previous := item)

"""Where a cluster and its account are reached, so that a printed command can name them."""

from msgspec import Struct


class Place(Struct, frozen=True):
    context: str = ""
    region: str = ""

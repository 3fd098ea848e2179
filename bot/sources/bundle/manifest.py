"""A bundle's table of contents. This is a stored format: add optional fields, and never change one."""

import re
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from bot.errors import BadInput
from bot.sources.bundle.finding import READS_FOLDER
from playbooks.model.history import Sample
from playbooks.model.kinds import Ref
from playbooks.model.meta import Time
from playbooks.model.past import Past
from playbooks.model.place import Place
from playbooks.model.prices import Offer

VERSION = 1
_FILE = re.compile(rf"{READS_FOLDER}/\w[\w.-]{{0,99}}", re.ASCII)

Files = dict[str, bytes]  # by path within the bundle


class Query(Struct, frozen=True, omit_defaults=True):
    call: str
    kind: str = ""
    api_version: str = ""
    namespace: str = ""
    name: str = ""
    selector: str = ""
    container: str = ""
    of: str = ""  # what a metric describes
    keys: tuple[str, ...] = ()


class Failure(Struct, omit_defaults=True):
    source: str
    reason: str
    gap: Literal["not_saved", "skipped", "not_set_up", "denied", "unreachable", "failed"]
    lacks: str = ""
    is_undecodable: bool = False
    rest: str = ""  # the file with those of a list's objects that could be decoded
    concerns: tuple[str, ...] = ()


class Entry(Struct, omit_defaults=True):
    query: Query
    outcome: Literal["found", "empty", "absent", "unread"]
    file: str = ""
    unread: Failure | None = None

    def __post_init__(self) -> None:
        if (self.outcome == "found") != bool(self.file) or (self.outcome == "unread") != bool(self.unread):
            raise ValueError(f"a read that is {self.outcome} has the wrong fields")
        if self.any_file and not _FILE.fullmatch(self.any_file):
            raise ValueError(f"{self.any_file[:80]!r} is not a file in {READS_FOLDER}")

    @property
    def any_file(self) -> str:
        return self.unread.rest if self.unread else self.file


class Question(Struct, kw_only=True):
    name: str
    namespace: str  # as asked, so empty for all of them
    home_namespace: str
    target: str  # as answered
    target_namespace: str


class Controller(Struct):
    tolerance: Annotated[float, Meta(ge=0, le=1000)]
    downscale_window: Annotated[int, Meta(ge=0, le=2**31 - 1)]


class History(Struct):
    kind: str
    namespace: str
    name: str
    samples: list[Sample]


class SavedPast(Struct):
    target: Ref
    past: Past | None
    gaps: list[Failure]


class SavedPrices(Struct):
    hourly: list[tuple[Offer, Annotated[float, Meta(ge=0, le=1e9)]]]
    source: str
    currency: str
    gap: Failure | None


class Manifest(Struct, kw_only=True):
    version: int = VERSION
    time: Time
    cluster: str
    question: Question
    hpa_defaults: Controller
    is_partial: bool
    quotes_boot_logs: bool
    confined_to: list[str] = []
    history: list[History] = []
    pasts: list[SavedPast] = []
    prices: SavedPrices | None = None
    place: Place = Place()
    reads: list[Entry]

    def __post_init__(self) -> None:
        if not 2000 <= self.time.year < 3000 or any(s.at.tzinfo is None for h in self.history for s in h.samples):
            raise ValueError("a time is out of range, or has no zone")

    @property
    def files(self) -> list[str]:
        return [entry.any_file for entry in self.reads if entry.any_file]


class _Versioned(Struct):
    version: Annotated[int, Meta(ge=1)]


def read_manifest(data: bytes, where: str) -> Manifest:
    """The version comes first, since a newer format may differ in everything else."""
    try:
        version = msgspec.json.decode(data, type=_Versioned).version
        if version > VERSION:
            raise BadInput(f"{where} is a bundle of format {version}; this scalewhy reads up to {VERSION}. Upgrade it.")
        return msgspec.json.decode(data, type=Manifest)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"{where}: the bundle's manifest is damaged: {error}") from None

"""What every request and routine works with, whichever front it serves."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from bot.service.verdicts import RecentVerdicts
from bot.settings import Settings
from bot.sources.connection import Cluster
from bot.store.store import Store


@dataclass(frozen=True)
class Runtime:
    settings: Settings
    clusters: Mapping[str, Cluster]
    store: Store
    clock: Callable[[], datetime]
    verdicts: RecentVerdicts = field(default_factory=RecentVerdicts, kw_only=True)

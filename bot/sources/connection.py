"""A configured cluster: its API, opened on first use, and fresh Worlds on it."""

from datetime import UTC, datetime
from functools import cached_property

from bot.settings import ClusterSettings
from bot.sources.cluster.api import KubernetesApi
from bot.sources.cluster.bulk import BulkSource
from bot.sources.cluster.live import LiveSource
from playbooks.model.world import World


class Cluster:
    def __init__(self, settings: ClusterSettings) -> None:
        self.settings = settings

    @cached_property
    def api(self) -> KubernetesApi:
        return KubernetesApi(self.settings.context)

    def world(self, now: datetime | None = None) -> World:
        return World(self.settings.name, now or datetime.now(UTC), LiveSource(self.api), self.settings.controller)

    def world_for_scan(self, namespace: str, now: datetime | None = None) -> World:
        source = BulkSource(LiveSource(self.api), namespace)
        return World(self.settings.name, now or datetime.now(UTC), source, self.settings.controller)

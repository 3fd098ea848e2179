"""A configured cluster and its account: their APIs, opened on first use, and fresh Worlds on them."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import TYPE_CHECKING, TypeVar

from bot.errors import Unreachable
from bot.settings import ClusterSettings, Repository
from bot.sources.aws.bulk import BulkAccount
from bot.sources.cluster import credentials
from bot.sources.cluster.absent import AbsentSource
from bot.sources.cluster.api import KubernetesApi
from bot.sources.cluster.bulk import BulkSource
from bot.sources.cluster.live import LiveSource
from bot.sources.cluster.mirror import Mirror
from bot.sources.cluster.mirrored import MirroredSource
from bot.sources.pasts import OwnRecord, Pasts
from bot.sources.prices import ListPrices
from bot.sources.prometheus import Prometheus
from bot.sources.sharing import Sharing
from bot.sources.web import CallFailed
from playbooks.model import kinds
from playbooks.model.account import AccountSource, NoAccount
from playbooks.model.kept import Kept
from playbooks.model.lazy import cached_property
from playbooks.model.place import Place
from playbooks.model.unread import Gap, Unread
from playbooks.model.world import Source, World

if TYPE_CHECKING:
    from bot.sources.aws.api import AwsApi
    from bot.sources.git.repositories import Repositories

T = TypeVar("T")
READERS = 4  # for all of a cluster's questions together
Tell = Callable[[str], None]  # hears how far long work has come


def silently(_: str) -> None:
    pass


class Cluster:
    def __init__(
        self, settings: ClusterSettings, record: OwnRecord | None = None, repositories: Sequence[Repository] = ()
    ) -> None:
        self._repositories = repositories
        prometheus = Prometheus(settings.name, settings.prometheus, self._signed) if settings.prometheus else None
        self.pasts = Pasts(settings.name, prometheus, record)
        self.settings, self._sharing = settings, Sharing()
        self.prices = ListPrices(settings.prices, lambda: self.aws)
        self.mirror: Mirror | None = None
        self._kept = Kept()
        self._readers = ThreadPoolExecutor(READERS, f"reader-{settings.name}")

    @cached_property
    def api(self) -> KubernetesApi:
        return KubernetesApi(self._access)

    @cached_property
    def aws(self) -> "AwsApi":
        from bot.sources.aws.api import AwsApi  # boto3 is slow to import, and an HPA's answer doesn't need it

        return AwsApi(self.settings.region, self.settings.role_arn)

    @cached_property
    def git(self) -> "Repositories | None":
        if not self._repositories:
            return None
        from bot.sources.git.repositories import Repositories

        return Repositories(self._repositories, lambda: self.api)

    @property
    def home_namespace(self) -> str:
        """The one that kubectl would assume."""
        return self.api.default_namespace if "api" in vars(self) else "default"

    def start_mirror(self) -> None:
        if self.settings.mirror:
            self.mirror = Mirror(self.settings.name, lambda: self.api)

    @property
    def is_mirrored(self) -> bool:
        return self.mirror is not None and kinds.POD in self.mirror.snapshot()

    def is_mirror_warming(self, most_seconds: float) -> bool:
        return self.mirror is not None and self.mirror.is_warming and self.mirror.age < most_seconds

    def world(self, now: datetime | None = None) -> World:
        """Every read is its own, and never from the mirror, as the check before a write needs."""
        return self._world(now, LiveSource, self.account())

    def world_for_question(self, now: datetime | None = None, tell: Tell = silently) -> World:
        """A list that another question is reading just now is read once for both."""
        world = self._world(now, lambda api: LiveSource(api, sharing=self._sharing, tell=tell), self.account())
        world.for_each, world.pasts, world.backtests = self._readers.map, self.pasts, True
        return self._mirrored(world)

    def world_for_scan(self, namespace: str, now: datetime | None = None, tell: Tell = silently) -> World:
        def reading(api: KubernetesApi) -> Source:
            return BulkSource(LiveSource(api, sharing=self._sharing, tell=tell), namespace)

        world = self._world(now, reading, BulkAccount(self.account()))
        world.tell, world.pasts = tell, self.pasts.own
        return self._mirrored(world)

    def account(self) -> AccountSource:
        return _Account(self)

    def _signed(self, url: str, headers: Mapping[str, str], body: bytes) -> Mapping[str, str]:
        """For Amazon's managed Prometheus."""
        from bot.sources.aws.api import AwsError, NoAnswer

        try:
            return self.aws.signed_headers("aps", url, headers, body)
        except (AwsError, NoAnswer) as error:
            raise CallFailed(f"the request can't be signed: {error}") from None

    def _mirrored(self, world: World) -> World:
        if self.mirror and (snapshot := self.mirror.snapshot()):
            world.source, world.kept = MirroredSource(snapshot, world.source), self._kept
        return world

    def _access(self) -> credentials.Access:
        if self.settings.eks:
            from bot.sources.aws.api import NoAnswer
            from bot.sources.aws.eks import EksCluster

            try:
                eks = EksCluster(self.aws, self.settings.eks)
            except NoAnswer as error:
                raise Unreachable(f"Can't use AWS: {error}.") from None
            return credentials.of_eks(*eks.describe(), eks.token)
        return (
            credentials.of_this_pod() if self.settings.in_cluster else credentials.of_kubeconfig(self.settings.context)
        )

    def _world(self, now: datetime | None, reading: Callable[[KubernetesApi], Source], aws: AccountSource) -> World:
        place = Place(self.settings.context or "")
        try:
            source = reading(self.api)
            place = Place(self.api.context, self.api.acts_as)
        except Unreachable as error:
            is_unset = isinstance(error, credentials.NoKubeconfig) and self.settings.context is None
            source = AbsentSource(str(error).removesuffix("."), Gap.NOT_SET_UP if is_unset else Gap.UNREACHABLE)
        world = World(self.settings.name, now or datetime.now(UTC), source, self.settings.controller, aws)
        world.place, world.prices = place, self.prices
        world.pull_request_for = self.git.pull_request_for if self.git else None
        return world


class _Account:
    """Opened by its first read."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def find(self, record: type[T], keys: Sequence[str]) -> Sequence[T] | Unread:
        return self._source if isinstance(self._source, Unread) else self._source.find(record, keys)

    @cached_property
    def _source(self) -> AccountSource | Unread:
        from bot.sources.aws.api import NoAnswer
        from bot.sources.aws.live import LiveAccount

        try:
            return LiveAccount(self._cluster.aws) if self._cluster.aws.region else NoAccount()
        except NoAnswer as error:
            return Unread("Auto Scaling groups", str(error), Gap.UNREACHABLE)

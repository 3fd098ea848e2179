"""From the terminal's options to a World: a live cluster, saved files or a bundle."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import typer
from msgspec import structs

from bot.cli.text import printable
from bot.commands.targets import Target
from bot.errors import BadInput
from bot.settings import ClusterSettings, PrometheusSettings, load_prices, load_settings, web_address
from bot.sources.bundle.finding import bundle_among, files_beside
from bot.sources.prices import ListPrices
from playbooks import wording
from playbooks.model.lazy import cached_property
from playbooks.model.world import World

if TYPE_CHECKING:
    from bot.sources.bundle.manifest import Question
    from bot.sources.connection import Cluster
    from bot.sources.files.source import FileSource
    from bot.store.store import Store

_CLOCK = "%Y-%m-%d %H:%M:%S UTC"


@dataclass(frozen=True)
class Opened:
    world: World
    home: str  # the namespace that kubectl would assume
    question: "Question | None" = None  # a bundle's

    def placed(self, asked: Target) -> Target:
        """A bundle's own target needs no -n."""
        saved = self.question
        if saved and saved.name == asked.name and not asked.namespace and asked.may_have_namespace:
            return replace(asked, namespace=saved.namespace)
        return asked

    @property
    def footer(self) -> str:
        world = self.world
        source = "Saved files" if world.is_partial else f"Cluster {world.place.naming(world.cluster)}"
        if world.place.read_at:
            return f"{source}, read at {world.place.read_at:{_CLOCK}} and judged as if it were {world.now:{_CLOCK}}."
        return f"{source}, as of {world.now:{_CLOCK}}."


@dataclass(frozen=True)
class Where:
    """The options that say what to read."""

    config: Path | None = None
    cluster: str | None = None
    context: str | None = None
    saved: list[str] | None = None
    now: str | None = None
    prometheus: str | None = None
    prices: Path | None = None
    needs_past: bool = False  # otherwise, an answer from files asks no server

    def for_question(self, asked: Target, tell: Callable[[str], None] = lambda _: None) -> Opened:
        return self._open(asked.written_namespace, asked.kind, lambda live, now: live.world_for_question(now, tell))

    def for_scan(self, namespace: str, tell: Callable[[str], None] = lambda _: None) -> Opened:
        return self._open(namespace, "", lambda live, now: live.world_for_scan(namespace, now, tell))

    def present(self, opened: Opened) -> datetime:
        """From when an age counts back. Files may be older than the past that is asked about."""
        return opened.world.now if self.now or opened.question else datetime.now(UTC)

    @cached_property
    def store(self) -> "Store | None":
        """The bot's own, where the variable names it."""
        if not os.environ.get("SCALEWHY_REDIS_URL") or (self.saved and not self.needs_past):
            return None
        from bot.environment import StoreEnvironment
        from bot.store.store import Store

        return Store(*StoreEnvironment().redis)

    @cached_property
    def settings(self) -> ClusterSettings:
        settings = load_settings(self.config).cluster(self.cluster)
        if self.context:
            settings = settings.model_copy(update={"context": self.context, "eks": None, "in_cluster": False})
        if self.prices:
            settings = settings.model_copy(update={"prices": settings.prices | load_prices(self.prices)})
        if self.prometheus is None:
            return settings
        try:
            url = web_address(self.prometheus)
        except ValueError as error:
            raise BadInput(f"--prometheus: {error}.") from None
        # The settings' token goes only to the settings' address.
        is_configured = settings.prometheus is not None and settings.prometheus.url == url
        return settings if is_configured else settings.model_copy(update={"prometheus": PrometheusSettings(url=url)})

    @cached_property
    def live(self) -> "Cluster":
        from bot.sources.connection import Cluster

        return Cluster(self.settings, self.store.pasts if self.store else None)

    def _open(self, namespace: str, kind: str, read: "Callable[[Cluster, datetime | None], World]") -> Opened:
        time = time_in(self.now)
        if path := bundle_among(self.saved or ()):  # it has its own settings
            return _of_bundle(path, time)
        settings = self.settings
        if self.saved:
            source = _read_files(self.saved, namespace or "default", time, kind)
            time = time or source.saved_at or datetime.now(UTC)
            world = World(settings.name, time, source, settings.controller, source.account)
            world.prices = ListPrices(settings.prices, None)
            if self.needs_past or self.prometheus:
                world.pasts, world.backtests = self.live.pasts, True
            return Opened(world, "default")
        world = read(self.live, time)
        if time:
            world.place = structs.replace(world.place, read_at=datetime.now(UTC))
        return Opened(world, self.live.home_namespace)


def time_in(written: str | None, flag: str = "--now") -> datetime | None:
    if written is None:
        return None
    try:
        time = datetime.fromisoformat(written.strip().upper().removesuffix(" UTC"))
    except ValueError:
        time = None
    if time is None or not 2000 <= time.year < 3000:
        raise BadInput(f"{flag}: {written[:40]!r} is not a time such as 2026-12-14T07:46:44Z.")
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def _of_bundle(path: Path, time: datetime | None) -> Opened:
    from bot.sources.bundle.opening import open_bundle
    from bot.sources.bundle.storage import read_files

    bundle = open_bundle(read_files(path), str(path))
    if others := files_beside(path):
        pass_over(f"{path} is a bundle, so the rest in it isn't read: {wording.names(others, 3)}")
    return Opened(bundle.world(time), bundle.manifest.question.home_namespace, bundle.manifest.question)


def _read_files(paths: list[str], namespace: str, now: datetime | None, kind: str) -> "FileSource":
    from bot.sources.files.source import FileSource
    from bot.sources.files.unusable import for_target

    try:
        source = FileSource(paths, namespace, now)
    except BadInput as problem:
        raise BadInput(for_target(str(problem), kind)) from None
    for line in source.passed_over:
        pass_over(for_target(line, kind))
    return source


def pass_over(line: str) -> None:
    typer.echo(f"scalewhy: passed over: {printable(line)}", err=True)

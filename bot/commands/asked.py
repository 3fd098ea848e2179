"""The commands that can be given in Slack."""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal

from bot.commands.targets import Target

THIS = Target("")  # whatever the thread is about
View = Literal["answer", "details", "pods", "nodes", "bundle"]


@dataclass(frozen=True)
class Help:
    pass


@dataclass(frozen=True)
class BreakGlass:
    plan_id: str
    reason: str


@dataclass(frozen=True)
class Use:
    name: str  # a cluster's, or else a namespace's
    namespace: str
    cluster: str | None


@dataclass(frozen=True)
class ShowConsole:
    instance_id: str
    cluster: str | None


@dataclass(frozen=True)
class ListDigests:
    pass


@dataclass(frozen=True)
class StopDigest:
    which: str  # an id, "all", or empty for the only one
    namespace: str
    cluster: str | None
    labels: str


@dataclass(frozen=True)
class OfNamespace:
    namespace: str
    cluster: str | None
    is_anywhere: bool = field(default=False, kw_only=True)  # -A: whatever namespace the channel uses


class Home(OfNamespace):
    pass


class Scan(OfNamespace):
    pass


class ListPending(OfNamespace):
    pass


class ShowAudit(OfNamespace):
    pass


class ListMutes(OfNamespace):
    pass


@dataclass(frozen=True)
class PlanSavings(OfNamespace):
    labels: str = ""


@dataclass(frozen=True)
class DigestNow(OfNamespace):
    labels: str


@dataclass(frozen=True)
class Subscribe(OfNamespace):
    labels: str
    cron: str
    timezone: str  # empty: the subscriber's own


@dataclass(frozen=True)
class OfTarget:
    target: Target
    cluster: str | None
    is_anywhere: bool = field(default=False, kw_only=True)
    said: str = field(default="", kw_only=True, compare=False)  # a question's words, where its target isn't certain


@dataclass(frozen=True)
class Why(OfTarget):
    view: View = "answer"


@dataclass(frozen=True)
class WhatIf(OfTarget):
    settings: tuple[str, ...]
    since: str = ""
    until: str = ""


@dataclass(frozen=True)
class LookBack(OfTarget):
    since: str = ""
    until: str = ""


@dataclass(frozen=True)
class StartWatch(OfTarget):
    lasts: timedelta


class StopWatch(OfTarget):
    pass


@dataclass(frozen=True)
class SetMute(OfTarget):
    code: str
    lasts: timedelta
    reason: str = ""


@dataclass(frozen=True)
class LiftMute(OfTarget):
    code: str


@dataclass(frozen=True)
class Label(OfTarget):
    key: str
    value: str


@dataclass(frozen=True)
class Grace(OfTarget):
    seconds: int


class Drain(OfTarget):
    pass


class Abandon(OfTarget):
    pass


Change = Label | Grace | Abandon | Drain
Command = Help | BreakGlass | Use | ShowConsole | ListDigests | StopDigest | OfNamespace | OfTarget

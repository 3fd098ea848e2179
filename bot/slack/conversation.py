"""What a command leaves unsaid: its cluster, namespace and target, from the thread, the channel or the settings."""

from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from bot.commands.asked import THIS, OfNamespace, OfTarget, ShowConsole, Use
from bot.commands.targets import Target, check_namespace
from bot.errors import BadInput, StoreDown
from bot.slack.audience import Audience
from bot.slack.messages.blocks import Message, escape, line, mention, section
from bot.slack.origin import Origin
from bot.slack.picking import Catalogs, alert_above, subject_of
from bot.slack.services import Exchange, Services
from bot.store.memory import ChannelMemory
from playbooks.model.kinds import Ref

C = TypeVar("C", bound=OfTarget | OfNamespace | ShowConsole)
_FORGET = ("none", "nothing", "reset", "clear")


def completed(
    services: Services, catalogs: Catalogs, origin: Origin, audience: Audience, command: C
) -> tuple[Exchange, C]:
    used, thread, remark = _recalled(services, origin)
    named = command.cluster or (thread.cluster if thread else None)
    cluster = services.settings.cluster(named or (used.cluster if used else None), origin.channel).name
    namespace = used.namespace if used and used.cluster == cluster else ""
    done: OfTarget | OfNamespace | ShowConsole = command
    if isinstance(done, OfTarget) and done.target == THIS:
        if thread is None:
            thread, remark = _from_alert(services, catalogs, origin, audience, cluster, is_settled=bool(named))
            cluster = thread.cluster
        done = replace(done, target=Target.of(thread))
    elif isinstance(done, OfTarget) and not (done.target.namespace or done.is_anywhere or done.target.as_path):
        done = replace(done, target=replace(done.target, namespace=namespace * done.target.may_have_namespace))
    elif isinstance(done, OfNamespace) and not (done.namespace or done.is_anywhere):
        done = replace(done, namespace=namespace)
    return Exchange(services, origin, audience, services.clusters[cluster], remark), done  # type: ignore[return-value]


def use(services: Services, origin: Origin, audience: Audience, command: Use) -> None:
    settings, memory = services.settings, services.store.memory
    used, name = _used(services, origin), command.name.lower()
    current = settings.cluster(used.cluster if used else None, origin.channel).name
    if not (name or command.namespace or command.cluster):
        services.chat.whisper(origin, line(f"This channel uses {_place(used or ChannelMemory(cluster=current))}."))
        return
    is_cluster = name in (each.name.lower() for each in settings.clusters) or bool(name and command.namespace)
    cluster = settings.cluster(command.cluster or (command.name if is_cluster else current)).name
    if name in _FORGET and not is_cluster:
        chosen, kept = ChannelMemory(cluster=settings.cluster(None, origin.channel).name), None
    else:
        namespace = command.namespace or ("" if is_cluster and not command.cluster else check_namespace(name))
        chosen = kept = ChannelMemory(cluster=cluster, namespace=namespace)
    if chosen.namespace:
        audience.check(chosen.namespace)
    memory.set_channel(origin.channel, kept)
    told = escape(f"This channel now uses {_place(chosen)}.")
    message = Message(told, [section(f"{told} Set by {mention(origin.user)}. `-n`, `-A` and `--cluster` override it.")])
    Exchange(services, origin, audience, services.clusters[chosen.cluster]).reply(message)


def _recalled(services: Services, origin: Origin) -> tuple[ChannelMemory | None, Ref | None, str]:
    with suppress(StoreDown):
        thread = services.store.memory.thread(origin.channel, origin.thread_ts) if origin.is_in_thread else None
        return _used(services, origin), thread.target if thread else None, ""
    return None, None, "Redis is unavailable, so what this channel remembers was not applied."


def _used(services: Services, origin: Origin) -> ChannelMemory | None:
    used = services.store.memory.channel(origin.channel)
    return used if used and used.cluster in services.clusters else None


def _from_alert(
    services: Services, catalogs: Catalogs, origin: Origin, audience: Audience, cluster: str, *, is_settled: bool
) -> tuple[Ref, str]:
    if not origin.is_in_thread:
        raise BadInput("Name a target, as in /scalewhy checkout -n shop. Only in a thread can it be left out.")
    alert = alert_above(services, origin)
    named = None if is_settled else alert.cluster_among(services.clusters)
    cluster = named or cluster
    subject = subject_of(alert, catalogs.of(cluster).result(), cluster, audience)
    foreign = [] if named or is_settled else alert.foreign_clusters
    warning = f" It names cluster {foreign[0]}, but this answer is for {cluster}." if foreign else ""
    return subject, f"Took {subject} from the message above.{warning}"


def _place(memory: ChannelMemory) -> str:
    return f"cluster {memory.cluster} and {f'namespace {memory.namespace}' if memory.namespace else 'every namespace'}"

"""What a command leaves unsaid: its cluster, namespace and target, from the thread, the channel or the settings."""

from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches

from bot.commands import ordinary
from bot.commands.alerts import Alert
from bot.commands.asked import Change, OfNamespace, OfTarget, ShowConsole, Use, Why
from bot.commands.catalog import Catalog
from bot.commands.targets import Target, check_namespace, parse_target
from bot.errors import BadInput, BadUsage, StoreDown, Unresolved
from bot.service.audience import Audience
from bot.settings import Settings
from bot.slack.messages.blocks import Message, escape, line, mention, section
from bot.slack.origin import Origin
from bot.slack.picking import Catalogs, alert_above, subject_of
from bot.slack.services import Exchange, Services
from bot.store.memory import ChannelMemory, ThreadMemory
from playbooks.model.kinds import Ref

Placed = OfTarget | OfNamespace | ShowConsole
_FORGET = ("none", "nothing", "reset", "clear")


class UnknownCluster(BadInput):
    """Another cluster may well have an object of the same name, so none is assumed."""


@dataclass(frozen=True)
class Setting:
    """Where a command was given. Working it out takes no call to a cluster."""

    exchange: Exchange
    namespace: str
    subject: Ref | Alert | None
    is_guess: bool = False  # whether the thread's target was only taken from someone's words


def setting_of(services: Services, origin: Origin, audience: Audience, command: Placed) -> Setting:
    used, memory, remark = _recalled(services, origin)
    thread = memory.target if memory else None
    alert = None if thread else _alert(services, origin, command)
    named = command.cluster or (thread.cluster if thread else alert and cluster_of(alert, services.settings))
    cluster = services.settings.cluster(named or (used.cluster if used else None), origin.channel).name
    subject = thread or alert
    # A thread's namespace is for the names in it, and doesn't narrow a scan or a digest.
    is_near = subject and isinstance(command, OfTarget) and (thread is None or thread.cluster == cluster)
    nearest = subject.namespace if subject and is_near else ""
    namespace = nearest or (used.namespace if used and used.cluster == cluster else "")
    exchange = Exchange(services, origin, audience, services.clusters[cluster], remark)
    return Setting(exchange, namespace, subject, bool(memory and memory.is_guess))


def completed(setting: Setting, catalogs: Catalogs, command: Placed) -> tuple[Exchange, Placed]:
    exchange = setting.exchange
    if isinstance(command, OfTarget) and not command.target.name:
        return understood(setting, catalogs, command) or _of_the_thread(setting, catalogs, command)
    if isinstance(command, ShowConsole) or command.is_anywhere:
        return exchange, command
    if isinstance(command, OfNamespace):
        return exchange, replace(command, namespace=command.namespace or setting.namespace)
    target = command.target
    if target.may_have_namespace and not (target.namespace or target.as_path):
        return exchange, replace(command, target=replace(target, namespace=setting.namespace))
    return exchange, command


def without_false_namespace(setting: Setting, catalogs: Catalogs, command: Placed) -> Placed:
    """A closing "in WORD" was taken for a namespace."""
    catalog = lambda: catalogs.of(setting.exchange.cluster_name).result()  # noqa: E731
    if isinstance(command, OfTarget) and ordinary.is_no_namespace(command.target.namespace, command.said, catalog):
        return replace(command, target=replace(command.target, namespace=""))
    return command


def understood(setting: Setting, catalogs: Catalogs, command: OfTarget) -> tuple[Exchange, Placed] | None:
    """By the names in a question's words, or else as a question about the fleet. The answer says what was taken."""
    exchange, is_plain = (
        setting.exchange,
        isinstance(command, Why) and (command.view == "answer" or not setting.subject),
    )
    if len(command.said.split()) < 2 and not command.target.name and (setting.subject or not command.said):
        return None
    cluster, namespace = exchange.cluster_name, command.target.namespace or setting.namespace
    catalog = catalogs.of(cluster).result()
    found = [
        each
        for each in ordinary.targets_in(command.said, catalog, cluster, namespace)
        if exchange.audience.allows(each.namespace)
    ]
    if command.target.namespace:
        found = [each for each in found if each.namespace in ("", command.target.namespace)]
    choices = [Ref(cluster, each.kind, each.namespace, each.name) for each in found]
    if any(
        e.name.isalpha() or e.name.replace("-", " ") in command.said.lower() for e in found
    ) and ordinary.speaks_of_it(command.said):
        choices = list(dict.fromkeys([*_subjects_of(setting, catalog), *choices]))
    if len(choices) > 1:
        raise Unresolved("That could mean several things. Pick one.", choices)
    if found:
        return _taking(exchange, f"{found[0]} from your words"), replace(command, target=found[0], said="")
    if is_plain and (fleet := ordinary.fleet_question(command, catalog, has_subject=bool(setting.subject))):
        return exchange, fleet
    if name := "" if command.target.name else ordinary.unknown_name_in(command.said, catalog):
        return exchange, replace(command, target=parse_target([name], command.target.namespace), said="")
    return None


def _subjects_of(setting: Setting, catalog: Catalog) -> list[Ref]:
    subject, exchange, found = setting.subject, setting.exchange, []
    with suppress(BadInput):
        found = (
            subject.subjects(catalog, exchange.cluster_name)
            if isinstance(subject, Alert)
            else [*filter(None, [subject])]
        )
    return [catalog.leads_to.get(ref, ref) for ref in found if exchange.audience.allows(ref.namespace)]


def instead(setting: Setting, catalogs: Catalogs, command: OfTarget, unresolved: Unresolved) -> tuple[Exchange, Placed]:
    """For a question whose one telling word named nothing, as in "what's going on?"."""
    is_a_name = any(each.name == command.target.name for each in unresolved.choices)
    if not command.said or not command.target.name or is_a_name:
        raise unresolved
    if found := understood(setting, catalogs, command):
        return found
    if setting.subject is None or ordinary.unknown_name_in(
        command.said, catalogs.of(setting.exchange.cluster_name).result()
    ):
        raise unresolved
    return _of_the_thread(setting, catalogs, command, f"Nothing is named {command.target.name}. ")


def _of_the_thread(setting: Setting, catalogs: Catalogs, command: OfTarget, lead: str = "") -> tuple[Exchange, Placed]:
    exchange, subject = setting.exchange, setting.subject
    if subject is None:
        raise BadUsage("That names nothing that scalewhy knows. Name a target, as in", "checkout -n shop.")
    if isinstance(subject, Alert):
        alert, catalog = subject, catalogs.of(exchange.cluster_name).result()
        subject = subject_of(alert, catalog, exchange.cluster_name, exchange.audience)
        exchange = _taking(
            exchange, f"{subject} from the message above", is_guess=subject not in alert.labelled(catalog)
        )
    else:
        remark = f"{lead}Took {subject} from this thread. {exchange.remark}" if lead else exchange.remark
        exchange = replace(exchange, remark=remark, is_guess=setting.is_guess)
    if exchange.is_guess and isinstance(command, Change):
        raise Unresolved("No change is proposed from a guess. If this is what you mean, press it.", [subject])
    namespace = subject.namespace and (command.target.namespace or subject.namespace)
    return exchange, replace(command, target=replace(Target.of(subject), namespace=namespace))


def _taking(exchange: Exchange, what: str, *, is_guess: bool = True) -> Exchange:
    return replace(exchange, remark=f"Took {what}. {exchange.remark}", is_guess=is_guess)


def use(services: Services, origin: Origin, audience: Audience, command: Use) -> None:
    settings, memory = services.settings, services.store.memory
    used, name = _used(services, origin), command.name.lower()
    current = settings.cluster(used.cluster if used else None, origin.channel).name
    if not (name or command.namespace or command.cluster):
        services.chat.whisper(origin, line(f"This channel uses {_place(used or ChannelMemory(cluster=current))}."))
        return
    is_cluster = name in (each.name.lower() for each in settings.clusters) or bool(name and command.namespace)
    if not is_cluster and not command.cluster and (near := get_close_matches(name, services.clusters, 1, 0.7)):
        raise BadInput(f"No cluster is named {name[:63]}. Did you mean {near[0]}? For a namespace, say use -n NAME.")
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


def cluster_of(alert: Alert, settings: Settings) -> str | None:
    """An alert may call a cluster by its name in EKS or in the kubeconfig. The settings' own names come first."""
    aliases = {alias: each.name for each in settings.clusters for alias in (each.context, each.eks) if alias}
    names = aliases | {each.name: each.name for each in settings.clusters}
    if found := alert.cluster_among(reversed(names)):
        return names[found]
    if alert.labelled_clusters:
        raise UnknownCluster(
            f"The message above is about cluster {alert.labelled_clusters[0]}, which isn't in the settings, so "
            "nothing was looked at. If it goes by another name here, pick that."
        )
    return None


def _alert(services: Services, origin: Origin, command: Placed) -> Alert | None:
    is_needed = isinstance(command, OfTarget) and not command.target.name
    if is_needed and not origin.is_in_thread and not (isinstance(command, OfTarget) and command.said):
        raise BadUsage("Name a target, as in", "checkout -n shop. Only in a thread can it be left out.")
    try:
        return alert_above(services, origin) if origin.is_in_thread and (is_needed or not command.cluster) else None
    except BadInput:
        if is_needed:
            raise
        return None  # the reply names its cluster


def _recalled(services: Services, origin: Origin) -> tuple[ChannelMemory | None, ThreadMemory | None, str]:
    with suppress(StoreDown):
        thread = services.store.memory.thread(origin.channel, origin.thread_ts) if origin.is_in_thread else None
        return _used(services, origin), thread, ""
    return None, None, "Redis is unavailable, so what this channel remembers was not applied."


def _used(services: Services, origin: Origin) -> ChannelMemory | None:
    used = services.store.memory.channel(origin.channel)
    return used if used and used.cluster in services.clusters else None


def _place(memory: ChannelMemory) -> str:
    return f"cluster {memory.cluster} and {f'namespace {memory.namespace}' if memory.namespace else 'every namespace'}"

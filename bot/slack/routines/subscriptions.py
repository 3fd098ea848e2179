"""digest subscribe, list, stop and now."""

from datetime import timedelta

from bot.commands.asked import DigestNow, ListDigests, StopDigest, Subscribe
from bot.errors import BadInput
from bot.schedule import Schedule
from bot.service.audience import Audience
from bot.service.survey import Scope, survey
from bot.slack.chat import NOT_A_MEMBER
from bot.slack.messages.blocks import Message, context, escape, line, local_date, mention, section
from bot.slack.messages.digest import digest_message
from bot.slack.origin import Origin
from bot.slack.progress import progress
from bot.slack.routines.digests import digests_of, scope_of
from bot.slack.services import Exchange, Services
from bot.store.routines import DigestRun, Subscription
from playbooks import wording

MOST_A_CHANNEL = 20


def subscribe(exchange: Exchange, command: Subscribe) -> None:
    services, origin, routines = exchange.services, exchange.origin, exchange.services.store.routines
    if command.namespace:
        exchange.audience.check(command.namespace)
    told = {"cron": command.cron, "timezone": command.timezone or exchange.zone.key, "by": origin.user}
    told |= {"channel": origin.channel, "namespace": command.namespace, "labels": command.labels}
    present, now = {each.id for each in _in_channel(services, origin.channel)}, services.clock()
    wanted = (Subscription(cluster=name, **told) for name in _clusters(exchange, command))  # type: ignore[arg-type]
    if not (new := [each for each in wanted if each.id not in present]):
        raise BadInput("This channel already gets that digest.")
    if len(present) + len(new) > max(MOST_A_CHANNEL, len(services.clusters)):
        raise BadInput(f"A channel can have {MOST_A_CHANNEL} digests. Stop one first.")
    schedule = Schedule(new[0].cron, new[0].timezone)
    what = scope_of(new[0]) if len(new) == 1 else f"each of {len(new)} clusters"
    title = escape(f"This channel now gets a digest of {what} {schedule}.", 900)
    first = f"The first is due {local_date(schedule.next_after(now))}. With nothing to say, it stays silent."
    if len(new) == 1 and (command.namespace or command.labels):
        with progress(exchange) as tell:
            found = survey(services, scope_of(new[0]), exchange.audience, tell=tell)
        first += "\n:warning: Nothing there matches now. Is it spelled right?" * (
            not found.looked_at and not found.gaps
        )
    footer = context(f"Subscribed by {mention(origin.user)} · `{escape(origin.command)} digest stop` ends it")
    exchange.publish(Message(title, [section(f"*{title}*\n{first}"), footer]), "No digest was set up")
    for each in new:
        routines.swap_run(each, routines.last_run(each), DigestRun(through=now))
        routines.subscriptions.put(each.cluster, each.id, each)


def manage(services: Services, origin: Origin, audience: Audience, command: ListDigests | StopDigest) -> None:
    digests = _in_channel(services, origin.channel)
    elsewhere = _stoppable_from(services, origin, audience)
    if isinstance(command, ListDigests) and elsewhere:
        lead = (
            f"This channel gets {wording.plural(len(digests), 'digest')}. From here you can stop {len(elsewhere)} more."
        )
        services.chat.whisper(origin, _listed(services, lead, [*digests, *elsewhere], origin))
        return
    if named := [each for each in elsewhere if isinstance(command, StopDigest) and each.id == command.which]:
        _remove(services, named[0])
        services.chat.whisper(origin, line(f"Stopped the digest of {scope_of(named[0])} in the other channel."))
        return
    if not digests:
        raise BadInput(f"This channel gets no digest. To start one: {origin.command} digest subscribe weekdays 09:00")
    which, fitting = None, digests
    if isinstance(command, StopDigest):
        cluster = services.settings.cluster(command.cluster).name if command.cluster else ""
        wanted = {"cluster": cluster, "namespace": command.namespace, "labels": command.labels}
        which, fitting = command.which, [e for e in digests if all(v in ("", getattr(e, k)) for k, v in wanted.items())]
    is_plain = which == "" and len({(each.cron, each.timezone, each.namespace, each.labels) for each in fitting}) == 1
    chosen = [each for each in fitting if which in ("all", each.id) or is_plain]
    if not chosen:
        lead = (
            f"This channel gets {wording.plural(len(digests), 'digest')}."
            if which is None
            else "Nothing was stopped: say which, by its id."
        )
        services.chat.whisper(origin, _listed(services, lead, digests, origin))
        return
    if not (own := [each for each in chosen if each.by]):
        raise BadInput("That digest is in the bot's settings file, and can be stopped only there.")
    for each in own:
        _remove(services, each)
    kept = " Those from the settings file go on." * (len(own) < len(chosen))
    told = escape(f"Stopped the digest of {'; '.join(str(scope_of(each)) for each in own)}.{kept}", 2000)
    message = Message(told, [section(told), context(f"Stopped by {mention(origin.user)}")])
    Exchange(services, origin, audience, services.clusters[own[0].cluster]).reply(message)


def now(exchange: Exchange, command: DigestNow) -> None:
    """This channel's digests, unless it has none or another scope is named. The scheduled ones come all the same."""
    services = exchange.services
    named = Scope(exchange.cluster_name, command.namespace, command.labels)
    is_bare = not (command.cluster or command.namespace or command.labels or command.is_anywhere)
    own = [each for each in _in_channel(services, exchange.origin.channel) if is_bare or scope_of(each) == named]
    runs = {scope_of(each): services.store.routines.last_run(each) for each in own}
    with progress(exchange) as tell:
        for scope, last in (runs or {named: None}).items():
            listed, since = last.listed if last else (), services.clock() - timedelta(days=1)
            found = survey(services, scope, exchange.audience, listed, tell=tell, since=since, zone=exchange.zone)
            message = digest_message(found, scope, services.clock(), marks_new=last is not None)
            (exchange.whisper if found.is_silent else exchange.reply)(message)


def held_now(exchange: Exchange, namespace: str) -> None:
    scope = Scope(exchange.cluster_name, namespace)
    with progress(exchange) as tell:
        found = survey(exchange.services, scope, exchange.audience, tell=tell, tells_near_misses=True)
    exchange.whisper(digest_message(found, scope, exchange.services.clock(), marks_new=False))


def _clusters(exchange: Exchange, command: Subscribe) -> list[str]:
    settings, channel = exchange.services.settings, exchange.origin.channel
    is_chosen = command.cluster or exchange.services.store.memory.channel(channel)
    return [each.name for each in settings.clusters_for_digest(exchange.cluster_name if is_chosen else None, channel)]


def _in_channel(services: Services, channel: str) -> list[Subscription]:
    return [each for cluster in services.clusters for each in digests_of(services, cluster) if each.channel == channel]


def _stoppable_from(services: Services, origin: Origin, audience: Audience) -> list[Subscription]:
    """Other channels' digests: one's own, and those that Slack refuses, as it does in an archived channel."""
    routines = services.store.routines

    def is_refused(digest: Subscription) -> bool:
        run = routines.last_run(digest)
        return run is not None and run.refusal in NOT_A_MEMBER

    everywhere = (each for cluster in services.clusters for each in routines.subscriptions.all(cluster).values())
    visible = (each for each in everywhere if each.channel != origin.channel and audience.allows(each.namespace))
    return [each for each in visible if each.by == origin.user or is_refused(each)]


def _remove(services: Services, digest: Subscription) -> None:
    routines = services.store.routines
    routines.subscriptions.remove(digest.cluster, digest.id)
    routines.swap_run(digest, routines.last_run(digest), None)


def _listed(services: Services, lead: str, digests: list[Subscription], origin: Origin) -> Message:
    def row(digest: Subscription) -> str:
        schedule, by = Schedule(digest.cron, digest.timezone), mention(digest.by) if digest.by else "the settings file"
        due, run = local_date(schedule.next_after(services.clock())), services.store.routines.last_run(digest)
        where = "" if digest.channel == origin.channel else f" In channel {escape(digest.channel)}."
        fault = (
            f" :warning: Slack didn't take the last one ({escape(run.refusal, 100)})." if run and run.refusal else ""
        )
        return f"`{digest.id}` {escape(f'{scope_of(digest)}, {schedule}', 350)}. Next {due}. From {by}.{where}{fault}"

    rows = [section(row(each)) for each in digests[:MOST_A_CHANNEL]]
    hint = context(f"`{escape(origin.command)} digest stop ID` ends one, and `digest stop all` this channel's.")
    return Message(lead, [*line(lead).blocks, *rows, hint])

"""A message that follows its target, and speaks up only when the verdict changes."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from bot.commands.asked import StartWatch, StopWatch
from bot.commands.targets import Target
from bot.errors import BadInput, ChatDown, Problem, Unresolved
from bot.service.audience import scope_of
from bot.service.looking import look_at
from bot.slack.asking import remember
from bot.slack.chat import NO_LONGER_THERE, NOT_A_MEMBER
from bot.slack.messages import watch as messages
from bot.slack.messages.blocks import line
from bot.slack.messages.watch import Sight
from bot.slack.services import Exchange, Services
from bot.store.routines import Watch, fingerprint
from playbooks.model.report import Verdict

LOOK_EVERY = timedelta(seconds=30)
LEASE = timedelta(minutes=2)
GIVE_UP_AFTER = timedelta(hours=1)  # past its end, while Slack takes no update
DOUBTS_BEFORE_TELLING = 3
MOST_WATCHES = 20  # in all clusters together, since Slack allows the whole app about 50 updates a minute


def start(exchange: Exchange, command: StartWatch) -> None:
    services, origin, cluster = exchange.services, exchange.origin, exchange.cluster_name
    look = look_at(services, exchange.cluster, command.target, exchange.audience)
    table, target, now = services.store.routines.watches, look.extent.anchor, look.sample.at
    running, name = table.all(cluster), fingerprint(origin.channel, target)
    if name not in running and sum(len(table.all(each)) for each in services.clusters) >= MOST_WATCHES:
        raise BadInput(
            f"{MOST_WATCHES} watches are running, which is the most that Slack can keep up with. Stop one first."
        )
    where = {"channel": origin.channel, "ts": "", "thread_ts": "", "by": origin.user}
    watch = Watch(target=target, until=now + command.lasts, verdict=look.report.verdict, **where)  # type: ignore[arg-type]
    ts = exchange.publish(messages.status(watch, Sight.of(look), now), "No watch was started")
    services.store.routines.postpone(cluster, f"watch:{name}", now + LOOK_EVERY)
    table.put(cluster, name, replace(watch, ts=ts, thread_ts=origin.thread_ts or ts))
    remember(exchange, ts, target)
    if older := running.get(name):
        services.chat.update(older.channel, older.ts, line(f"A newer message took over this watch of {target.path}."))


def stop(exchange: Exchange, command: StopWatch) -> None:
    """By name alone where it can, since the target or its cluster may be gone."""
    services, cluster, target = exchange.services, exchange.cluster_name, command.target
    table = services.store.routines.watches
    here = {name: each for name, each in table.all(cluster).items() if each.channel == exchange.origin.channel}
    named = [name for name, each in here.items() if Target.of(each.target) == target]
    if not named:
        anchor = look_at(services, exchange.cluster, target, exchange.audience).extent.anchor
        named = [name for name, each in here.items() if each.target == anchor]
    if not named:
        raise BadInput(f"{target} isn't being watched in this channel.")
    watch = here[named[0]]
    table.remove(cluster, named[0])
    services.chat.update(watch.channel, watch.ts, messages.stopped(watch, exchange.origin.user))


def tend(services: Services, cluster: str) -> None:
    routines = services.store.routines
    for name in routines.watches.all(cluster):
        now = services.clock()
        # Read again once it is ours: another replica may have just finished a look.
        if routines.take(cluster, f"watch:{name}", now, now + LEASE) and (watch := routines.watches.get(cluster, name)):
            try:
                _look_again(services, name, watch, now)
            except ChatDown as error:
                if error.code not in (*NOT_A_MEMBER, *NO_LONGER_THERE) and now < watch.until + GIVE_UP_AFTER:
                    raise
                routines.watches.replace(cluster, name, watch, None)
            finally:
                routines.postpone(cluster, f"watch:{name}", now + LOOK_EVERY)


def _look_again(services: Services, name: str, watch: Watch, now: datetime) -> None:
    cluster, table = watch.target.cluster, services.store.routines.watches
    sight = _sight(services, watch)
    doubts = watch.doubts + 1 if sight.verdict is Verdict.UNKNOWN else 0
    is_news = sight.is_gone or (sight.verdict is not watch.verdict and doubts in (0, DOUBTS_BEFORE_TELLING))
    is_over = sight.is_gone or now >= watch.until
    # The time in it makes it differ every few minutes, which shows that the watch is alive.
    shown = fingerprint(messages.status(watch, sight, watch.until).blocks, now.timestamp() // 300)
    if shown != watch.shown or is_over or is_news:
        if refusal := _refusal(services, watch):
            services.chat.update(watch.channel, watch.ts, line(f"This watch has ended. {refusal}"))
            table.replace(cluster, name, watch, None)
            return
        if table.get(cluster, name) != watch:
            return  # it was stopped during the look
        services.chat.update(watch.channel, watch.ts, messages.status(watch, sight, now, is_over=is_over))
    if is_news:
        _post_news(services, watch, sight)
    moved = replace(
        watch,
        verdict=sight.verdict if is_news else watch.verdict,
        doubts=min(doubts, DOUBTS_BEFORE_TELLING),
        shown=shown,
    )
    table.replace(cluster, name, watch, None if is_over else moved)


def _post_news(services: Services, watch: Watch, sight: Sight) -> None:
    try:
        services.chat.post(watch.channel, messages.news(watch, sight), watch.thread_ts)
    except ChatDown as error:
        # One that may have arrived isn't sent again at every look. The watch's own message has the news too.
        if not error.may_have_arrived:
            raise


def _sight(services: Services, watch: Watch) -> Sight:
    target = watch.target
    try:
        audience = scope_of(watch.channel, services.settings.reading)
        return Sight.of(look_at(services, services.clusters[target.cluster], Target.of(target), audience))
    except Unresolved:
        return Sight(Verdict.FINE, f"{target} no longer exists.", is_gone=True)
    except Problem as error:
        return Sight(Verdict.UNKNOWN, f"Can't look at {target.path}. {error}")


def _refusal(services: Services, watch: Watch) -> str:
    """The channel may have been shared, or the settings changed, since the watch began."""
    try:
        audience = services.audience(watch.channel)
        audience.check(watch.target.namespace)
    except BadInput as refusal:
        return str(refusal)
    if audience.failure:
        raise audience.failure
    return ""

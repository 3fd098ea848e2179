"""An answer's bundle, as a file in its thread."""

import logging
import re

from bot.commands.targets import Target
from bot.errors import ChatDown, Problem
from bot.service.looking import Look
from bot.slack.messages.blocks import Message, context, escape, line
from bot.slack.services import Exchange
from bot.sources.bundle.recorder import Recorder

log = logging.getLogger(__name__)


def add_bundle(exchange: Exchange, recorder: Recorder, asked: Target, look: Look, ts: str) -> None:
    """After the answer, which therefore arrives whatever happens here. It has no `ts` if it was private."""
    if not ts:
        exchange.whisper(line("No bundle: everyone in the channel would get the file, and this answer is private."))
        return
    thread_ts = exchange.origin.thread_ts or ts
    try:
        remark = _upload(exchange, recorder, asked, look, thread_ts)
    except Problem as error:
        lacks_scope = isinstance(error, ChatDown) and error.code == "missing_scope"
        remark = f"No bundle: {'the app needs the scope files:write' if lacks_scope else str(error).rstrip('.')}."
    except Exception:
        log.exception("a bundle failed")
        remark = "No bundle: making it failed, and the log has the details."
    if remark:
        text = escape(remark, 500)
        exchange.services.chat.post(exchange.origin.channel, Message(text, [context(text)]), thread_ts)


def _upload(exchange: Exchange, recorder: Recorder, asked: Target, look: Look, thread_ts: str) -> str:
    from bot.commands.bundles import bundle_of
    from bot.sources.bundle.storage import zipped

    world, target = look.extent.world, look.report.target
    home, confined_to = exchange.cluster.home_namespace, exchange.audience.namespaces
    packed = bundle_of(recorder, world, asked, home, look.report, confined_to)
    name = f"scalewhy-{re.sub(r'[^A-Za-z0-9]+', '-', target.name)[:60]}-{world.now:%Y%m%d-%H%M%S}.zip"
    title = escape(f"scalewhy why {target} --from {name}", 250)
    exchange.services.chat.upload(exchange.origin.channel, thread_ts, name, zipped(packed.files), title)
    return packed.caveat

"""What `scalewhy serve` checks before it takes requests."""

import fnmatch
import logging
from collections.abc import Callable

from bot.errors import BadInput, ChatDown, StoreDown, Unreachable
from bot.settings import Settings
from bot.slack.chat import Chat
from bot.slack.scopes import SCOPES
from bot.store.store import Store
from playbooks.api import FIX_KINDS
from playbooks.model.secrets import redact

log = logging.getLogger(__name__)


def check_slack(variable: str, chat: Chat, check: Callable[[], None]) -> None:
    try:
        check()
    except ChatDown as error:
        if not error.is_about_the_token:
            raise Unreachable(f"Can't reach Slack at {redact(chat.client.base_url)}: {error.code}.") from None
        raise BadInput(f"{variable}: Slack refuses it ({error.code}).") from None


def warn_of_limits(settings: Settings, store: Store, chat: Chat) -> None:
    for scope in sorted(SCOPES.keys() - chat.scopes) if chat.scopes else ():
        log.warning("the Slack app lacks the scope %s, which is needed for %s", scope, SCOPES[scope])
    try:
        store.ping()
    except StoreDown as error:
        log.warning("%s Until it is back, fixes have no buttons.", error)
    if settings.approvals.is_read_only:
        log.warning("approvals names no approvers, so the bot is read-only")
    for index, rule in enumerate(settings.approvals.rules):
        known = {"clusters": [each.name for each in settings.clusters], "kinds": list(FIX_KINDS)}
        for key, names in known.items():
            for pattern in (each for each in getattr(rule, key) if not fnmatch.filter(names, each)):
                log.warning("approvals.rules[%d].%s: %s matches nothing", index, key, pattern)
    for index in (index for index, digest in enumerate(settings.digests) if digest.channel is None):
        log.warning("digests[%d] names no channel, and is never sent", index)

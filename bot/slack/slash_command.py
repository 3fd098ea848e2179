"""The name of this app's slash command, for hints. A workspace with several apps gives each a name of its own."""

from contextlib import suppress

from bot.errors import DEFAULT_COMMAND, StoreDown
from bot.store.memory import Memory


class SlashCommand:
    """Slack tells the name only with a typed command, so it is kept for buttons, mentions and other replicas."""

    def __init__(self, memory: Memory, bot_user: str) -> None:
        self._memory, self._bot_user = memory, bot_user
        self._last_known = DEFAULT_COMMAND

    def remember(self, typed: str) -> None:
        self._last_known = typed
        with suppress(StoreDown):
            self._memory.set_command(self._bot_user, typed)

    def name(self) -> str:
        with suppress(StoreDown):
            self._last_known = self._memory.command(self._bot_user) or self._last_known
        return self._last_known

"""What may be shown in a channel."""

from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from bot.commands.targets import Target
from bot.errors import BadInput, ChatDown
from bot.settings import Reading
from bot.sources.cluster.scoped import ScopedPasts, ScopedSource
from playbooks.model.world import World


@dataclass(frozen=True)
class Audience:
    namespaces: list[str]  # none: no limit
    sees_boot_logs: bool
    why_private: str  # why nothing may be posted for all to see, if so
    failure: ChatDown | None = None  # what Slack said instead of who is in the channel

    def allows(self, namespace: str) -> bool:
        return not self.namespaces or (bool(namespace) and any(fnmatchcase(namespace, n) for n in self.namespaces))

    def namespace(self, asked: str) -> str:
        """A channel with just one namespace needs no -n."""
        if not asked and len(self.namespaces) == 1 and not set("*?[") & set(self.namespaces[0]):
            return self.namespaces[0]
        self.check(asked)
        return asked

    def target(self, asked: Target) -> Target:
        if not self.namespaces:
            return asked
        if not asked.may_have_namespace:
            self.check("")
        if asked.as_path and self.allows(asked.kind):
            return Target(asked.name, "", asked.kind)
        return replace(asked, namespace=self.namespace(asked.namespace))

    def check(self, namespace: str) -> None:
        if not self.allows(namespace):
            raise BadInput(f"This channel may ask only about workloads and pods, with -n {', '.join(self.namespaces)}.")

    def view_of(self, world: World) -> World:
        if self.namespaces:
            world = world.through(ScopedSource(world.source, self.allows), None)
            world.pasts = ScopedPasts(world.pasts, self.allows)
        world.quotes_boot_logs = self.sees_boot_logs
        return world


def scope_of(channel: str, reading: Reading) -> Audience:
    """What the settings say, without asking Slack who is in the channel."""
    if reading.channels and channel not in reading.channels:
        raise BadInput("scalewhy doesn't answer in this channel: it isn't among reading.channels in its settings.")
    return Audience(reading.channels.get(channel) or [], channel in reading.boot_logs, "")

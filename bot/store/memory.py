"""What channels and threads are talking about."""

from datetime import timedelta

import msgspec

from bot.store.link import ANY_CLUSTER, Link, key_of, opened
from playbooks.model.kinds import Ref

MEMORY_VERSION = 1
CHANNEL_LIFE = timedelta(days=30)  # from its last use
THREAD_LIFE = timedelta(days=7)
COMMAND_LIFE = timedelta(days=400)
EVENT_LIFE = timedelta(hours=1)  # Slack's last retry comes after five minutes


class ChannelMemory(msgspec.Struct, frozen=True, kw_only=True):
    version: int = MEMORY_VERSION
    cluster: str
    namespace: str = ""


class ThreadMemory(msgspec.Struct, frozen=True, kw_only=True):
    version: int = MEMORY_VERSION
    target: Ref
    is_guess: bool = False  # then no change is proposed for it unless someone confirms it


class CommandMemory(msgspec.Struct, frozen=True, kw_only=True):
    version: int = MEMORY_VERSION
    name: str


class Memory:
    def __init__(self, link: Link) -> None:
        self._link = link

    def channel(self, channel: str) -> ChannelMemory | None:
        with self._link() as redis:
            found = redis.getex(key_of(ANY_CLUSTER, "channel", channel), ex=CHANNEL_LIFE)
        return opened(found, ChannelMemory, MEMORY_VERSION)

    def set_channel(self, channel: str, memory: ChannelMemory | None) -> None:
        key = key_of(ANY_CLUSTER, "channel", channel)
        with self._link() as redis:
            if memory:
                redis.set(key, msgspec.json.encode(memory), ex=CHANNEL_LIFE)
            else:
                redis.delete(key)

    def thread(self, channel: str, ts: str) -> ThreadMemory | None:
        with self._link() as redis:
            return opened(redis.get(key_of(ANY_CLUSTER, "thread", channel, ts)), ThreadMemory, MEMORY_VERSION)

    def set_thread(self, channel: str, ts: str, target: Ref, *, is_guess: bool = False) -> None:
        record = msgspec.json.encode(ThreadMemory(target=target, is_guess=is_guess))
        with self._link() as redis:
            redis.set(key_of(ANY_CLUSTER, "thread", channel, ts), record, ex=THREAD_LIFE)

    def command(self, bot_user: str) -> str:
        with self._link() as redis:
            found = opened(redis.get(key_of(ANY_CLUSTER, "command", bot_user)), CommandMemory, MEMORY_VERSION)
        return found.name if found else ""

    def set_command(self, bot_user: str, name: str) -> None:
        record = msgspec.json.encode(CommandMemory(name=name))
        with self._link() as redis:
            redis.set(key_of(ANY_CLUSTER, "command", bot_user), record, ex=COMMAND_LIFE)

    def take_message(self, channel: str, ts: str, job_id: str) -> bool:
        """Whether it is this job's to answer. A retry and an edit both bring the same message in another job."""
        key = key_of(ANY_CLUSTER, "event", channel, ts)
        with self._link() as redis, redis.pipeline() as pipe:
            return bool(pipe.set(key, job_id, nx=True, ex=EVENT_LIFE).get(key).execute()[1] == job_id.encode())

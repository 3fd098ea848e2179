"""The connection to Redis, and how its keys and records are spelled."""

import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import msgspec
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from bot.errors import BadInput, StoreDown
from playbooks.fixes.registry import decode_edit

T = TypeVar("T")
TIMEOUT_SECONDS = 3
ANY_CLUSTER = "_"  # no cluster's name starts so


class Versioned(msgspec.Struct):
    version: int


class Link:
    def __init__(self, url: str, password: str) -> None:
        try:
            # No retries: a transaction whose reply was lost must not run twice.
            self.client: Any = redis.Redis.from_url(
                url,
                password=password or None,
                socket_timeout=TIMEOUT_SECONDS,
                socket_connect_timeout=TIMEOUT_SECONDS,
                retry=Retry(NoBackoff(), 0),
            )
            self.client.connection_pool.make_connection()  # only this checks the URL's options
        except (ValueError, TypeError):
            raise BadInput("SCALEWHY_REDIS_URL: expected redis://HOST:PORT/DB or rediss://HOST:PORT/DB") from None
        where = self.client.connection_pool.connection_kwargs
        self.address = where.get("path") or f"{where.get('host', 'localhost')}:{where.get('port', 6379)}"
        self._silent_until = 0.0

    @contextmanager
    def __call__(self) -> Iterator[Any]:
        """The client. An answer makes several calls, and shouldn't wait out a timeout for each."""
        if time.monotonic() < self._silent_until:
            raise StoreDown(f"Redis at {self.address} is unavailable.")
        try:
            yield self.client
        except redis.RedisError as error:
            if isinstance(error, redis.TimeoutError):
                self._silent_until = time.monotonic() + TIMEOUT_SECONDS
            if isinstance(error, redis.ResponseError):
                # After a failover these lead to a replica. A new connection follows the name to the new primary.
                self.client.connection_pool.disconnect(inuse_connections=False)
            raise _failure(f"Redis at {self.address}", error) from error


def _failure(server: str, error: redis.RedisError) -> StoreDown:
    if isinstance(error, redis.AuthenticationError):
        return StoreDown(f"{server} rejects the password.", "password")
    if isinstance(error, redis.ResponseError):
        return StoreDown(f"{server} refuses: {str(error)[:120].rstrip('.')}.", "refusal")
    if isinstance(error.__context__, ssl.SSLCertVerificationError):
        return StoreDown(f"{server} has a certificate that isn't trusted.", "certificate")
    return StoreDown(f"{server} is unavailable.")


def key_of(cluster: str, *parts: object) -> str:
    return ":".join(["scalewhy", cluster, *map(str, parts)])


def decoded(data: bytes, record_type: type[T], newest: int) -> T:
    if (version := msgspec.json.decode(data, type=Versioned).version) > newest:
        raise BadInput(f"That record has format {version}, from a newer scalewhy than this one.")
    return msgspec.json.decode(data, type=record_type, dec_hook=decode_edit)


def opened(data: bytes | None, record_type: type[T], newest: int) -> T | None:
    return None if data is None else decoded(data, record_type, newest)

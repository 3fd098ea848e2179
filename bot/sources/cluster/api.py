"""Raw JSON calls to one API server. The kubernetes package supplies credentials and transport only."""

import json
import ssl
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

import urllib3
from kubernetes.client.exceptions import ApiException

from bot.errors import Problem
from bot.sources.cluster.credentials import Access
from bot.sources.cluster.tls import client_for
from bot.sources.retry_after import seconds_in
from playbooks.model.secrets import redact

CONNECT_SECONDS = 4
READ_SECONDS = 15
THROTTLED_SECONDS = (1, 2)  # before each further try of a read, unless the server asks for longer
LONGEST_PAUSE_SECONDS = 10
CONNECTIONS = 48  # as many as a cluster's threads and watches can use
RENEW_SECONDS = 10  # between two tries
_WHILE_CONNECTING = (urllib3.exceptions.ConnectTimeoutError, ssl.SSLCertVerificationError)  # a refusal is one too


class ApiError(Exception):
    """The server answered with an error."""

    def __init__(self, status: int, message: str, retry_after: float | None = None) -> None:
        super().__init__(redact(message)[:500])
        self.status, self.retry_after = status, retry_after


class NoAnswer(Exception):
    """For a write, this leaves open whether it took effect, unless it is certain that no request left."""

    def __init__(self, reason: str, *, is_down: bool, was_sent: bool = True) -> None:
        super().__init__(reason)
        self.is_down, self.was_sent = is_down, was_sent


class KubernetesApi:
    def __init__(self, gain_access: Callable[[], Access]) -> None:
        self._gain_access, self._renewing, self._next_renewal = gain_access, threading.Lock(), 0.0
        self._connect(gain_access())
        self.default_namespace, self.address = self._access.namespace, redact(self._access.configuration.host)
        self.context = self._access.context  # empty without a kubeconfig
        self.acts_as = dict(self._access.impersonation).get("Impersonate-User", "")

    def call(
        self,
        method: str,
        path: str,
        query: dict[str, str] | None = None,
        body: Any = None,
        media: str = "json",
        *,
        before_send: Callable[[], None] | None = None,
    ) -> bytes:
        """`before_send` runs once the credentials are in hand, and can stop the request by raising."""
        if self._access.renew_at and self._access.renew_at <= datetime.now(UTC):
            self._renew()
        pauses = list(THROTTLED_SECONDS)
        while True:
            access, client = self._access, self._client
            headers = self._headers(access, media)
            if before_send:
                before_send()
            try:
                return self._send(client, method, path + (f"?{urlencode(query)}" if query else ""), headers, body)
            except ApiError as error:
                is_renewed = error.status == 401 and self._renew()  # the kubeconfig may have been rotated
                # Only a read is made again.
                if method != "GET" or not pauses or not (is_renewed or error.status == 429):
                    raise
                pause = min(max(pauses.pop(0), error.retry_after or 0), LONGEST_PAUSE_SECONDS)
                time.sleep(0 if is_renewed else pause)

    @contextmanager
    def stream(self, path: str, query: dict[str, str], seconds: float) -> Iterator[Iterator[bytes]]:
        """The lines of a watch, once the server has accepted it. It may be silent for that long."""
        if self._access.renew_at and self._access.renew_at <= datetime.now(UTC):
            self._renew()
        client, headers = self._client, self._headers(self._access, "json")
        url = f"{client.configuration.host}{path}?{urlencode(query)}"
        with self._failures(seconds):
            reply = client.call_api("GET", url, headers, None, _request_timeout=(CONNECT_SECONDS, seconds))
            self._check(reply, reply.read() if reply.status >= 300 else b"")

        def lines() -> Iterator[bytes]:
            with self._failures(seconds):
                yield from reply.response

        try:
            yield lines()
        finally:
            reply.response.close()
            reply.response.release_conn()

    def _connect(self, access: Access) -> None:
        access.configuration.retries = False  # a write must never be sent twice
        access.configuration.connection_pool_maxsize = CONNECTIONS
        self._client, self._access = client_for(access.configuration), access

    def _renew(self) -> bool:
        """Never as someone else, or elsewhere: a kubeconfig's current context may have been switched meanwhile."""
        with self._renewing, suppress(Problem):
            if time.monotonic() >= self._next_renewal:
                self._next_renewal = time.monotonic() + RENEW_SECONDS
                if (access := self._gain_access()).identity == self._access.identity:
                    self._connect(access)
                    return True
        return False

    def _headers(self, access: Access, media: str) -> urllib3.HTTPHeaderDict:
        headers = urllib3.HTTPHeaderDict(access.impersonation)  # a name may come several times
        headers.update({"Accept": "application/json", "Accept-Encoding": "gzip", "User-Agent": "scalewhy"})
        headers["Content-Type"] = f"application/{media}"
        try:
            if authorization := access.authorization():
                headers["Authorization"] = authorization
        except Problem as problem:
            raise NoAnswer(str(problem), is_down=True, was_sent=False) from None
        except OSError as error:
            raise NoAnswer(f"no credentials for {self.address}: {error}", is_down=True, was_sent=False) from None
        return headers

    def _send(self, client: Any, method: str, target: str, headers: urllib3.HTTPHeaderDict, body: Any) -> bytes:
        with self._failures(READ_SECONDS):
            timeouts = CONNECT_SECONDS, READ_SECONDS
            reply = client.call_api(
                method, client.configuration.host + target, headers, body, _request_timeout=timeouts
            )
            data: bytes = reply.read()
        self._check(reply, data)
        return data

    @contextmanager
    def _failures(self, seconds: float) -> Iterator[None]:
        handled_by_caller = sys.exception()
        try:
            yield
        except ValueError:  # its text would quote the header
            reason = f"the kubeconfig's token or address for {self.address} is malformed"
            raise NoAnswer(reason, is_down=True, was_sent=False) from None
        except urllib3.exceptions.ReadTimeoutError:
            raise NoAnswer(f"{self.address} gave no answer within {seconds} s", is_down=False) from None
        except (urllib3.exceptions.HTTPError, ApiException, OSError) as error:
            causes = list(_causes(error, handled_by_caller))
            was_sent = not any(isinstance(each, _WHILE_CONNECTING) for each in causes)
            reason = getattr(causes[-1], "strerror", None) or str(causes[-1]) or "timed out"
            raise NoAnswer(f"can't reach {self.address}: {reason}", is_down=True, was_sent=was_sent) from None

    def _check(self, reply: Any, data: bytes) -> None:
        if reply.status >= 300:
            message = _message(data) or f"HTTP {reply.status} from {self.address}"
            raise ApiError(reply.status, message, seconds_in(reply.headers.get("Retry-After")))


def _causes(error: BaseException | None, handled_by_caller: BaseException | None) -> Iterator[BaseException]:
    """Python also chains on what the caller was handling, which belongs to an earlier call."""
    while error is not None and error is not handled_by_caller:
        yield error
        error = error.__cause__ or error.__context__


def _message(data: bytes) -> str:
    try:
        return str(json.loads(data)["message"])
    except (ValueError, LookupError, TypeError):
        return ""

"""Raw JSON calls to one API server. The kubernetes package supplies credentials and transport only."""

import json
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

import urllib3
from kubernetes.client import ApiClient
from kubernetes.client.exceptions import ApiException

from bot.errors import Problem
from bot.sources.cluster.credentials import Access
from playbooks.model.secrets import redact

CONNECT_SECONDS = 4
READ_SECONDS = 15
THROTTLED_SECONDS = (1, 2)  # before each further try of a read
CONNECTIONS = 24  # as many as a cluster's threads can use
RENEW_SECONDS = 10  # between two tries


class ApiError(Exception):
    """The server answered with an error."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(redact(message)[:500])
        self.status = status


class NoAnswer(Exception):
    """For a write, this leaves open whether it took effect."""

    def __init__(self, reason: str, *, is_down: bool) -> None:
        super().__init__(reason)
        self.is_down = is_down


class KubernetesApi:
    def __init__(self, gain_access: Callable[[], Access]) -> None:
        self._gain_access, self._renewing, self._next_renewal = gain_access, threading.Lock(), 0.0
        self._connect(gain_access())
        self.default_namespace, self.address = self._access.namespace, redact(self._access.configuration.host)

    def call(
        self, method: str, path: str, query: dict[str, str] | None = None, body: Any = None, media: str = "json"
    ) -> bytes:
        if self._access.renew_at and self._access.renew_at <= datetime.now(UTC):
            self._renew()
        pauses = list(THROTTLED_SECONDS)
        while True:
            try:
                return self._call(method, path, query, body, media)
            except ApiError as error:
                is_renewed = error.status == 401 and self._renew()  # the kubeconfig may have been rotated
                # Only a read is made again.
                if method != "GET" or not pauses or not (is_renewed or error.status == 429):
                    raise
                pause = pauses.pop(0)
                time.sleep(0 if is_renewed else pause)

    def _connect(self, access: Access) -> None:
        access.configuration.retries = False  # a write must never be sent twice
        access.configuration.connection_pool_maxsize = CONNECTIONS
        self._client, self._access = ApiClient(access.configuration), access

    def _renew(self) -> bool:
        """Never towards another server: a kubeconfig's current context may have been switched meanwhile."""
        with self._renewing, suppress(Problem):
            if time.monotonic() >= self._next_renewal:
                self._next_renewal = time.monotonic() + RENEW_SECONDS
                if (access := self._gain_access()).configuration.host == self._access.configuration.host:
                    self._connect(access)
                    return True
        return False

    def _call(self, method: str, path: str, query: dict[str, str] | None, body: Any, media: str) -> bytes:
        headers = {"Accept": "application/json", "Content-Type": f"application/{media}", "User-Agent": "scalewhy"}
        headers["Accept-Encoding"] = "gzip"
        url = self._access.configuration.host + path + (f"?{urlencode(query)}" if query else "")
        try:
            if authorization := self._access.authorization():
                headers["Authorization"] = authorization
            reply = self._client.call_api(method, url, headers, body, _request_timeout=(CONNECT_SECONDS, READ_SECONDS))
            data: bytes = reply.read()
        except Problem as problem:
            raise NoAnswer(str(problem), is_down=True) from None
        except ValueError:  # its text would quote the header
            raise NoAnswer(f"the kubeconfig's token or address for {self.address} is malformed", is_down=True) from None
        except urllib3.exceptions.ReadTimeoutError:
            raise NoAnswer(f"{self.address} gave no answer within {READ_SECONDS} s", is_down=False) from None
        except (urllib3.exceptions.HTTPError, ApiException, OSError) as error:
            raise NoAnswer(f"can't reach {self.address}: {_cause(error)}", is_down=True) from None
        if reply.status >= 300:
            raise ApiError(reply.status, _message(data) or f"HTTP {reply.status} from {self.address}")
        return data


def _cause(error: BaseException) -> str:
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    return getattr(error, "strerror", None) or str(error) or "timed out"


def _message(data: bytes) -> str:
    try:
        return str(json.loads(data)["message"])
    except (ValueError, LookupError, TypeError):
        return ""

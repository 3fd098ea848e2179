"""Raw JSON calls to one API server. The kubernetes package supplies credentials and transport only."""

import json
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlencode

import urllib3
from kubernetes import config
from kubernetes.client import ApiClient, Configuration
from kubernetes.client.exceptions import ApiException

from bot.errors import BadInput, Unreachable
from playbooks.model.secrets import redact

T = TypeVar("T")
CONNECT_SECONDS = 4
READ_SECONDS = 15
CREDENTIALS_SECONDS = 20
_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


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


class NoKubeconfig(Unreachable):
    """Nor is this a pod with a service account."""


class KubernetesApi:
    def __init__(self, context: str | None) -> None:
        configuration = Configuration()
        try:
            self.default_namespace = _within_deadline(lambda: _load_credentials(configuration, context))
        except TimeoutError:
            raise Unreachable("The kubeconfig's credential plugin didn't answer in time.") from None
        configuration.retries = False  # a write must never be sent twice
        self.address = redact(configuration.host)
        self._client = ApiClient(configuration)

    def call(
        self, method: str, path: str, query: dict[str, str] | None = None, body: Any = None, media: str = "json"
    ) -> bytes:
        headers = {"Accept": "application/json", "Content-Type": f"application/{media}", "User-Agent": "scalewhy"}
        configuration = self._client.configuration
        url = configuration.host + path + (f"?{urlencode(query)}" if query else "")
        try:
            # Asking for the token refreshes it, which may run a credential plugin.
            if token := _within_deadline(configuration.auth_settings).get("BearerToken"):
                headers["Authorization"] = " ".join(token["value"].split())  # token files end in a newline
            reply = self._client.call_api(method, url, headers, body, _request_timeout=(CONNECT_SECONDS, READ_SECONDS))
            data: bytes = reply.read()
        except ValueError:  # its text would quote the header
            raise NoAnswer(f"the kubeconfig's token or address for {self.address} is malformed", is_down=True) from None
        except urllib3.exceptions.ReadTimeoutError:
            raise NoAnswer(f"{self.address} gave no answer within {READ_SECONDS} s", is_down=False) from None
        except (urllib3.exceptions.HTTPError, ApiException, OSError) as error:
            raise NoAnswer(f"can't reach {self.address}: {_cause(error)}", is_down=True) from None
        if reply.status >= 300:
            raise ApiError(reply.status, _message(data) or f"HTTP {reply.status} from {self.address}")
        return data


def _load_credentials(configuration: Any, context: str | None) -> str:
    """Fills the configuration, and returns the namespace that kubectl would assume."""
    files = os.environ.get("KUBECONFIG") or "~/.kube/config"
    has_file = any(Path(name).expanduser().is_file() for name in files.split(os.pathsep))
    try:
        if not has_file and not context and "KUBERNETES_SERVICE_HOST" in os.environ:
            config.load_incluster_config(configuration)
            return _POD_NAMESPACE.read_text().strip()
        if not has_file:
            raise NoKubeconfig(f"No kubeconfig at {files}. Set KUBECONFIG, or read saved files with --from.")
        merged = config.kube_config.KubeConfigMerger(files).config
        names = [each["name"] for each in merged.value.get("contexts", [])]
        if context and context not in names:
            raise BadInput(f"No context {context!r} in {files}. It has: {', '.join(names) or 'none'}.")
        loader = config.kube_config.KubeConfigLoader(merged, active_context=context, config_base_path=None)
        loader.load_and_set(configuration)
        _check_user(merged.value, loader.current_context["context"].get("user"), configuration)
        return str(loader.current_context["context"].get("namespace", "default"))
    except (BadInput, Unreachable):
        raise
    except Exception as error:  # the loader raises whatever a malformed file trips over
        reason = redact(str(error)) if isinstance(error, config.ConfigException) else "it is not a valid kubeconfig"
        raise BadInput(f"Can't use {files}: {reason}") from None


def _check_user(kubeconfig: Any, name: str | None, configuration: Any) -> None:
    """The loader goes on without credentials, which would then look like missing permissions."""
    if not name or configuration.api_key or configuration.cert_file:
        return
    user = next((each["user"] for each in kubeconfig.get("users", []) if each["name"] == name), None)
    if user is None:
        raise BadInput(f"The kubeconfig has no user {name!r}, which its context names.")
    if "exec" in user:
        raise Unreachable(f"The kubeconfig's credential plugin {user['exec']['command']} failed. Is its login current?")


def _within_deadline(work: Callable[[], T]) -> T:
    """Credential plugins run with no timeout of their own."""
    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return result.result(CREDENTIALS_SECONDS)


def _cause(error: BaseException) -> str:
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    return getattr(error, "strerror", None) or str(error) or "timed out"


def _message(data: bytes) -> str:
    try:
        return str(json.loads(data)["message"])
    except (ValueError, LookupError, TypeError):
        return ""

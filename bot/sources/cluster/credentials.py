"""Where an API server is, and what proves who we are. The kubernetes package reads both."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, TypeVar

from kubernetes import config
from kubernetes.client import Configuration

from bot.errors import BadInput, Unreachable
from bot.sources.cluster import kubeconfig
from playbooks.model.secrets import redact

T = TypeVar("T")
CREDENTIALS_SECONDS = 20
RENEW_AHEAD = timedelta(minutes=1)
_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class NoKubeconfig(Unreachable):
    """Nor is this a pod with a service account."""


@dataclass(frozen=True)
class Access:
    configuration: Any
    authorization: Callable[[], str]  # the header's present value; empty for a client certificate
    namespace: str = "default"  # the one that kubectl would assume
    renew_at: datetime | None = None  # for a plugin's certificate, which only a new connection presents
    context: str = ""  # its name in the kubeconfig
    impersonation: tuple[tuple[str, str], ...] = ()  # headers

    @property
    def identity(self) -> tuple[object, ...]:
        """Which server is called, and as whom."""
        return self.configuration.host, self.context, self.impersonation


def of_eks(endpoint: str, authority: str, token: Callable[[], str]) -> Access:
    configuration = Configuration(host=endpoint)
    configuration.ca_cert_data = authority
    return Access(configuration, lambda: f"Bearer {token()}")


def of_this_pod() -> Access:
    configuration = Configuration()
    try:
        config.load_incluster_config(configuration)
        return Access(configuration, lambda: _header(configuration), _POD_NAMESPACE.read_text().strip())
    except (config.ConfigException, OSError):
        raise Unreachable("This isn't a pod with a service account's token mounted.") from None


def of_kubeconfig(context: str | None) -> Access:
    files = os.environ.get("KUBECONFIG") or "~/.kube/config"
    paths = [path for name in files.split(os.pathsep) if (path := Path(name).expanduser()).is_file()]
    if not paths:
        if not context and "KUBERNETES_SERVICE_HOST" in os.environ:
            return of_this_pod()
        raise NoKubeconfig(f"No kubeconfig at {files}. Set KUBECONFIG, or read saved files with --from.")
    try:
        merged = kubeconfig.merged(paths)
        chosen = _chosen_context(merged, context, files)
        return _within_deadline(lambda: _loaded(merged, chosen))
    except TimeoutError:
        raise Unreachable("The kubeconfig's credential plugin didn't answer in time.") from None
    except (BadInput, Unreachable):
        raise
    except Exception as error:  # the loader raises whatever a malformed file trips over
        reason = redact(str(error)) if isinstance(error, config.ConfigException) else "it is not a valid kubeconfig"
        raise BadInput(f"Can't use {files}: {reason}") from None


def _chosen_context(merged: Any, asked: str | None, files: str) -> str:
    names = [each["name"] for each in merged.value["contexts"]]
    chosen: str = asked or merged.value["current-context"]
    if chosen in names:
        return chosen
    fault = f"No context {chosen!r}" if chosen else "No current context is set"
    raise BadInput(f"{fault} in {files}. It has: {', '.join(names) or 'none'}.")


def _loaded(merged: Any, context: str) -> Access:
    configuration = Configuration()
    loader = config.kube_config.KubeConfigLoader(merged, active_context=context, config_base_path=None)
    loader.load_and_set(configuration)
    chosen = loader.current_context["context"]
    entry = next((each for each in merged.value["users"] if each["name"] == chosen.get("user")), None)
    user = (entry.value.get("user") or {}) if entry else {}
    # The loader goes on without credentials, which would then look like missing permissions.
    if chosen.get("user") and not (configuration.api_key or configuration.cert_file or user.get("tokenFile")):
        if entry is None:
            raise BadInput(f"The kubeconfig has no user {chosen['user']!r}, which its context names.")
        if "exec" in user:
            raise _plugin_failed(user)
    namespace, impersonation = str(chosen.get("namespace") or "default"), kubeconfig.impersonation_headers(user)
    access = Access(configuration, lambda: _header(configuration), namespace, None, context, tuple(impersonation))
    # As in kubectl, the file outranks a token. The loader would read it only once, and it may be rotated.
    if entry and user.get("tokenFile"):
        token_file = Path(entry.path).parent / user["tokenFile"]
        return replace(access, authorization=lambda: f"Bearer {token_file.read_text().strip()}")
    if not getattr(loader, "expiry", None):
        return access
    if configuration.api_key:
        return replace(access, authorization=_PluginToken(loader, configuration, user).header)
    return replace(access, renew_at=_renewal_time(loader.expiry))


class _PluginToken:
    """Left alone, the loader runs the plugin for every call in a token's last five minutes."""

    def __init__(self, loader: Any, configuration: Any, user: dict[str, Any]) -> None:
        self._loader, self._configuration, self._user = loader, configuration, user
        self._header, self._renew_at = configuration.api_key["BearerToken"], _renewal_time(loader.expiry)
        self._lock = threading.Lock()

    def header(self) -> str:
        with self._lock:
            if datetime.now(UTC) >= self._renew_at:
                self._header = _within_deadline(lambda: _header(self._configuration))
                self._renew_at = _renewal_time(self._loader.expiry)
                if "exec" in self._user and self._loader.expiry <= datetime.now(UTC):
                    raise _plugin_failed(self._user)
            return str(self._header)


def _renewal_time(expiry: datetime) -> datetime:
    """A minute before the end, or halfway there for a short-lived credential."""
    left = expiry - datetime.now(UTC)
    return expiry - min(RENEW_AHEAD, left / 2)


def _plugin_failed(user: dict[str, Any]) -> Unreachable:
    return Unreachable(f"The kubeconfig's credential plugin {user['exec']['command']} failed. Is its login current?")


def _header(configuration: Any) -> str:
    """Asking for the token refreshes it, which may run a credential plugin."""
    token = configuration.auth_settings().get("BearerToken")
    return " ".join(token["value"].split()) if token else ""  # token files end in a newline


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

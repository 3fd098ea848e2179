"""Where an API server is, and what proves who we are. The kubernetes package reads both."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, TypeVar

from kubernetes import config
from kubernetes.client import Configuration

from bot.errors import BadInput, Unreachable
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
    if not any(Path(name).expanduser().is_file() for name in files.split(os.pathsep)):
        if not context and "KUBERNETES_SERVICE_HOST" in os.environ:
            return of_this_pod()
        raise NoKubeconfig(f"No kubeconfig at {files}. Set KUBECONFIG, or read saved files with --from.")
    try:
        return _within_deadline(lambda: _loaded(files, context))
    except TimeoutError:
        raise Unreachable("The kubeconfig's credential plugin didn't answer in time.") from None
    except (BadInput, Unreachable):
        raise
    except Exception as error:  # the loader raises whatever a malformed file trips over
        reason = redact(str(error)) if isinstance(error, config.ConfigException) else "it is not a valid kubeconfig"
        raise BadInput(f"Can't use {files}: {reason}") from None


def _loaded(files: str, context: str | None) -> Access:
    configuration, merged = Configuration(), config.kube_config.KubeConfigMerger(files).config
    names = [each["name"] for each in merged.value.get("contexts", [])]
    if context and context not in names:
        raise BadInput(f"No context {context!r} in {files}. It has: {', '.join(names) or 'none'}.")
    loader = config.kube_config.KubeConfigLoader(merged, active_context=context, config_base_path=None)
    loader.load_and_set(configuration)
    chosen = loader.current_context["context"]
    entry = next((each for each in merged.value.get("users", []) if each["name"] == chosen.get("user")), None)
    user = entry["user"].value if entry else {}
    # The loader goes on without credentials, which would then look like missing permissions.
    if chosen.get("user") and not (configuration.api_key or configuration.cert_file):
        if entry is None:
            raise BadInput(f"The kubeconfig has no user {chosen['user']!r}, which its context names.")
        if "exec" in user:
            raise Unreachable(
                f"The kubeconfig's credential plugin {user['exec']['command']} failed. Is its login current?"
            )
    namespace, expiry = str(chosen.get("namespace", "default")), getattr(loader, "expiry", None)
    impersonation = (("Impersonate-User", user["as"]),) if user.get("as") else ()
    impersonation += tuple(("Impersonate-Group", group) for group in user.get("as-groups") or ())  # type: ignore[assignment]
    access = Access(
        configuration, lambda: _header(configuration), namespace, None, loader.current_context["name"], impersonation
    )
    if entry and "tokenFile" in user and "token" not in user:  # the loader reads it only once, and it may be rotated
        token_file = Path(entry.path).parent / user["tokenFile"]
        return replace(access, authorization=lambda: f"Bearer {token_file.read_text().strip()}")
    if not expiry:
        return access
    renew_at = None if configuration.api_key else expiry - RENEW_AHEAD
    return replace(access, authorization=lambda: _within_deadline(lambda: _header(configuration)), renew_at=renew_at)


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

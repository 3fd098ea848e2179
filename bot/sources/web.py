"""One HTTP call to a service that the settings name."""

import urllib.request
from collections.abc import Mapping
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError

from playbooks.model.secrets import redact

LARGEST_REPLY = 200 * 2**20


class CallFailed(Exception):
    def __init__(self, reason: str, status: int = 0) -> None:
        super().__init__(redact(reason)[:400])
        self.status = status  # 0 where no answer came


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would carry the token to an address that the settings don't name."""

    def redirect_request(self, *_: Any) -> None:
        return None


def call(method: str, url: str, headers: Mapping[str, str], body: bytes | None, seconds: float) -> bytes:
    try:
        request = urllib.request.Request(url, body, {"User-Agent": "scalewhy", **headers}, method=method)
        with urllib.request.build_opener(_NoRedirects).open(request, timeout=seconds) as reply:
            return bytes(reply.read(LARGEST_REPLY))
    except HTTPError as error:
        said = " ".join(error.read(2000).decode(errors="replace").split())
        raise CallFailed(f"HTTP {error.code}: {said}".removesuffix(": "), error.code) from None
    except ValueError:  # its text would quote the header
        raise CallFailed("the address or the token is malformed") from None
    except (OSError, HTTPException) as error:
        cause = getattr(error, "reason", error)
        raise CallFailed(f"no answer: {getattr(cause, 'strerror', None) or cause}") from None


def token_in(path: Path) -> str:
    """Read at each call, since such files are rotated."""
    try:
        return path.read_text(encoding="utf-8-sig").strip()
    except (OSError, ValueError) as error:
        raise CallFailed(f"{path} can't be read: {getattr(error, 'strerror', None) or 'it is not text'}") from None

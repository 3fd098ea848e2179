"""What a failed call to Slack means: its cause, whether it may have arrived, and whether a later try may work."""

import ssl
from urllib.error import URLError

from slack_sdk.errors import SlackApiError

from bot.errors import ChatDown, ChatTlsFailure
from bot.sources.retry_after import seconds_in
from playbooks.model.secrets import redact

_IN_DOUBT = ("internal_error", "fatal_error", "request_timeout")
_PASSING = ("ratelimited", "rate_limited", "service_unavailable")


def of_reply(error: SlackApiError) -> ChatDown:
    # A proxy's error page comes as a plain dictionary, without a code of Slack's.
    status = status_of(error)
    is_from_slack = hasattr(error.response, "status_code") and error.response.get("error")
    code = str(error.response["error"])[:100] if is_from_slack else f"HTTP {status}"
    is_in_doubt = code in _IN_DOUBT or status in (500, 502, 504) or (status == 200 and not is_from_slack)
    is_passing = is_in_doubt or code in _PASSING or status != 200
    return ChatDown(code, may_have_arrived=is_in_doubt, is_passing=is_passing)


def of_connection(error: BaseException) -> ChatDown:
    # urllib wraps the failures of connecting and sending, and not those of waiting for the reply.
    was_sent = not isinstance(error, URLError)
    cause = error.reason if isinstance(error, URLError) else error
    if isinstance(cause, ssl.SSLError):
        fault = getattr(cause, "verify_message", None) or cause.reason or cause
        return ChatTlsFailure(f"TLS failed ({fault})", may_have_arrived=was_sent, is_passing=True)
    detail = getattr(cause, "strerror", None) or str(cause) or type(cause).__name__
    return ChatDown(f"no answer ({redact(detail)[:150]})", may_have_arrived=was_sent, is_passing=True)


def status_of(error: SlackApiError) -> int:
    return int(getattr(error.response, "status_code", None) or error.response.get("status") or 500)


def retry_after(error: SlackApiError) -> float:
    headers = getattr(error.response, "headers", None) or error.response.get("headers") or {}
    return seconds_in(next((value for name, value in headers.items() if name.lower() == "retry-after"), None)) or 1

"""Calls to one account in one region. boto3 supplies credentials, transport and paging."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import boto3
import botocore.session
from botocore import exceptions, xform_name
from botocore.auth import SigV4Auth, SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import AssumeRoleCredentialFetcher, DeferredRefreshableCredentials
from botocore.parsers import ResponseParserError

from bot.sources.aws import denials
from bot.sources.retry_after import seconds_in
from playbooks.model.secrets import redact

CONNECT_SECONDS = 4
READ_SECONDS = 10
READ_ATTEMPTS = 5
_THROTTLED = (
    "Throttling",
    "ThrottlingException",
    "RequestLimitExceeded",
    "TooManyRequestsException",
    "ResourceContention",  # an HTTP 500, yet a refusal: another update of the group is pending
)
_DENIED = ("AccessDenied", "AccessDeniedException", "UnauthorizedOperation")
_PRICING_REGIONS = {"eu": "eu-central-1", "ap": "ap-south-1", "cn": "cn-northwest-1"}
_IAM_PREFIXES = {"elbv2": "elasticloadbalancing"}


class AwsError(Exception):
    """AWS answered with an error."""

    def __init__(self, action: str, response: Mapping[str, Any], *, is_write: bool) -> None:
        told, reply = response.get("Error", {}), response.get("ResponseMetadata", {})
        self.code, message = str(told.get("Code")), str(told.get("Message"))
        self.status: int = reply.get("HTTPStatusCode", 500)
        self.retry_after = seconds_in(reply.get("HTTPHeaders", {}).get("retry-after"))
        self.is_throttled, self.is_denied = self.code in _THROTTLED, self.code in _DENIED
        if self.is_denied:
            super().__init__(denials.explained(action, denials.blocking_policy(message), is_write=is_write))
        else:
            super().__init__(f"{self.code}: {redact(message)[:300]}")


class NoAnswer(Exception):
    def __init__(self, reason: str, *, was_sent: bool) -> None:
        super().__init__(reason)
        self.was_sent = was_sent


@dataclass
class _Write:
    """A write on its way through botocore, which fetches credentials and signs only as it is about to send."""

    before_send: Callable[[], None] | None
    is_released: bool = False
    objection: Exception | None = None


_write: ContextVar[_Write] = ContextVar("write")


def _release(**_: Any) -> None:
    write = _write.get()
    try:
        if write.before_send:
            write.before_send()
    except Exception as objection:
        write.objection = objection
        raise NoAnswer("the call was withheld", was_sent=False) from None
    write.is_released = True


class AwsApi:
    def __init__(self, region: str | None, role_arn: str | None) -> None:
        self._clients: dict[tuple[str, bool], Any] = {}
        self._lock = threading.Lock()  # sessions aren't thread-safe; their clients are
        with _translated("sts:AssumeRole"):
            self._session = _session_in(region or os.environ.get("AWS_REGION") or None)
            self.region: str | None = self._session.region_name
        self._role_arn = role_arn

    def pages(
        self, service: str, operation: str, most: int | None = None, **parameters: Any
    ) -> Iterator[dict[str, Any]]:
        """Backs off when throttled."""
        with _translated(iam_action(service, operation)):
            client, method = self._client(service, may_retry=True), xform_name(operation)
            if client.can_paginate(method):
                yield from client.get_paginator(method).paginate(**parameters, PaginationConfig={"MaxItems": most})
                return
            while True:
                yield (page := getattr(client, method)(**parameters))
                if not page.get("NextToken"):
                    return
                parameters["NextToken"] = page["NextToken"]

    def call_once(
        self, service: str, operation: str, parameters: dict[str, Any], *, before_send: Callable[[], None] | None = None
    ) -> None:
        """Without the SDK's retries: a second terminate-and-decrement would cost a healthy instance.

        `before_send` runs once the request is signed, and can stop it by raising.
        """
        _write.set(write := _Write(before_send))
        try:
            with _translated(iam_action(service, operation), is_write=True):
                getattr(self._client(service, may_retry=False), xform_name(operation))(**parameters)
        except NoAnswer as error:
            raise write.objection or NoAnswer(str(error), was_sent=error.was_sent and write.is_released) from None

    def signed_identity_url(self, headers: dict[str, str]) -> str:
        """A GetCallerIdentity request for someone else to send, with these headers."""
        with _translated("sts:GetCallerIdentity"):
            client = self._client("sts", may_retry=True)
            if (credentials := self._session.get_credentials()) is None:
                raise exceptions.NoCredentialsError
            request = AWSRequest(
                "GET", f"{client.meta.endpoint_url}/?Action=GetCallerIdentity&Version=2011-06-15", headers
            )
            SigV4QueryAuth(credentials.get_frozen_credentials(), "sts", client.meta.region_name, 60).add_auth(request)
            return str(request.url)

    def signed_headers(self, service: str, url: str, headers: Mapping[str, str], body: bytes) -> dict[str, str]:
        """For a POST that someone else sends."""
        with _translated("sts:AssumeRole"):
            self._client("sts", may_retry=True)  # which assumes the role
            if (credentials := self._session.get_credentials()) is None:
                raise exceptions.NoCredentialsError
            request = AWSRequest("POST", url, dict(headers), body)
            SigV4Auth(credentials.get_frozen_credentials(), service, self.region or "").add_auth(request)
            return dict(request.headers)

    def _client(self, service: str, *, may_retry: bool) -> Any:
        with self._lock:
            if self._role_arn:
                self._session, self._role_arn = self._assuming(self._role_arn), None
            if (service, may_retry) not in self._clients:
                client = self._session.client(service, config=_config_for(service, self.region, may_retry=may_retry))
                if not may_retry:
                    client.meta.events.register("before-send", _release)
                self._clients[service, may_retry] = client
            return self._clients[service, may_retry]

    def _assuming(self, role_arn: str) -> Any:
        """Its credentials are fetched on first use, and again before they expire."""
        base, own = self._session, self._session.get_credentials()
        if own is None:
            raise exceptions.NoCredentialsError

        def sts(service: str, **keys: Any) -> Any:
            return base.client(service, config=_config(may_retry=True), **keys)

        fetcher = AssumeRoleCredentialFetcher(sts, own, role_arn, extra_args={"RoleSessionName": "scalewhy"})
        return _session_in(self.region, DeferredRefreshableCredentials(fetcher.fetch_credentials, "assume-role"))


def iam_action(service: str, operation: str) -> str:
    return f"{_IAM_PREFIXES.get(service, service)}:{operation}"


def _session_in(region: str | None, credentials: Any = None) -> Any:
    session = botocore.session.get_session()
    session._credentials = credentials
    # Under the legacy setting, an EKS token would be signed for the region "aws-global", which STS refuses.
    session.set_config_variable("sts_regional_endpoints", "regional")
    return boto3.Session(botocore_session=session, region_name=region)


def _config_for(service: str, region: str | None, *, may_retry: bool) -> Any:
    """The Price List API is in a few regions only. An isolated VPC reaches none, and must not wait long for that."""
    if service != "pricing":
        return _config(may_retry=may_retry)
    home = _PRICING_REGIONS.get((region or "").partition("-")[0], "us-east-1")
    briefly = Config(region_name=home, connect_timeout=2, retries={"mode": "standard", "total_max_attempts": 2})
    return _config(may_retry=True).merge(briefly)


def _config(*, may_retry: bool) -> Any:
    retries = {"mode": "standard", "total_max_attempts": READ_ATTEMPTS if may_retry else 1}
    return Config(
        connect_timeout=CONNECT_SECONDS, read_timeout=READ_SECONDS, retries=retries, user_agent_extra="scalewhy"
    )


@contextmanager
def _translated(action: str, *, is_write: bool = False) -> Iterator[None]:
    try:
        yield
    except exceptions.ClientError as error:
        if error.operation_name != action.partition(":")[2]:
            raise NoAnswer(_why_no_credentials(error), was_sent=False) from None
        raise AwsError(action, error.response, is_write=is_write) from None
    except ResponseParserError:
        raise NoAnswer("AWS gave an answer that can't be read", was_sent=True) from None
    except (exceptions.BotoCoreError, ValueError) as error:
        was_sent = isinstance(error, exceptions.HTTPClientError | exceptions.SSLError | exceptions.IncompleteReadError)
        raise NoAnswer(redact(str(error))[:300].rstrip("."), was_sent=was_sent) from None
    except (OSError, RuntimeError) as error:  # botocore doesn't wrap a missing program or token file, or an expiry
        reason = f"the AWS credentials are unusable: {redact(str(error))[:300].rstrip('.')}"
        raise NoAnswer(reason, was_sent=True) from None


def _why_no_credentials(error: exceptions.ClientError) -> str:
    """A call that fetches credentials failed, so ours never left."""
    told = error.response.get("Error", {})
    refusal = f"{told.get('Code')} for sts:{error.operation_name}"
    if not error.operation_name.startswith("AssumeRole"):
        return f"the AWS credentials can't be fetched: {told.get('Code')} for {error.operation_name}"
    policy = denials.blocking_policy(str(told.get("Message")))
    return (
        f"the role can't be assumed: {refusal}, because of {policy}"
        if policy
        else f"the role can't be assumed: {refusal}"
    )

"""Calls to one account in one region. boto3 supplies credentials, transport and paging."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import boto3
import botocore.session
from botocore import exceptions, xform_name
from botocore.auth import SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import AssumeRoleCredentialFetcher, DeferredRefreshableCredentials
from botocore.parsers import ResponseParserError

from playbooks.model.secrets import redact

CONNECT_SECONDS = 4
READ_SECONDS = 10
READ_ATTEMPTS = 5
_THROTTLED = ("Throttling", "ThrottlingException", "RequestLimitExceeded", "TooManyRequestsException")
_DENIED = ("AccessDenied", "AccessDeniedException", "UnauthorizedOperation")
_IAM_PREFIXES = {"elbv2": "elasticloadbalancing"}


class AwsError(Exception):
    """AWS answered with an error."""

    def __init__(self, action: str, code: str, message: str, status: int) -> None:
        self.code, self.status = code, status
        self.is_throttled, self.is_denied = code in _THROTTLED, code in _DENIED
        text = f"denied: needs the IAM action {action}" if self.is_denied else f"{code}: {redact(message)[:300]}"
        super().__init__(text)


class NoAnswer(Exception):
    def __init__(self, reason: str, *, was_sent: bool) -> None:
        super().__init__(reason)
        self.was_sent = was_sent


class AwsApi:
    def __init__(self, region: str | None, role_arn: str | None) -> None:
        self._clients: dict[tuple[str, bool], Any] = {}
        self._lock = threading.Lock()  # sessions aren't thread-safe; their clients are
        with _translated("sts:AssumeRole"):
            self._session = boto3.Session(region_name=region or os.environ.get("AWS_REGION") or None)
            self.region: str | None = self._session.region_name
        self._role_arn = role_arn

    def pages(
        self, service: str, operation: str, most: int | None = None, **parameters: Any
    ) -> Iterator[dict[str, Any]]:
        """Backs off when throttled."""
        with _translated(f"{_IAM_PREFIXES.get(service, service)}:{operation}"):
            client, method = self._client(service, may_retry=True), xform_name(operation)
            if client.can_paginate(method):
                yield from client.get_paginator(method).paginate(**parameters, PaginationConfig={"MaxItems": most})
                return
            while True:
                yield (page := getattr(client, method)(**parameters))
                if not page.get("NextToken"):
                    return
                parameters["NextToken"] = page["NextToken"]

    def call_once(self, service: str, operation: str, parameters: dict[str, Any]) -> None:
        """Without the SDK's retries: a second terminate-and-decrement would cost a healthy instance."""
        with _translated(f"{service}:{operation}"):
            getattr(self._client(service, may_retry=False), xform_name(operation))(**parameters)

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

    def _client(self, service: str, *, may_retry: bool) -> Any:
        with self._lock:
            if self._role_arn:
                self._session, self._role_arn = self._assuming(self._role_arn), None
            if (service, may_retry) not in self._clients:
                self._clients[service, may_retry] = self._session.client(service, config=_config(may_retry=may_retry))
            return self._clients[service, may_retry]

    def _assuming(self, role_arn: str) -> Any:
        """Its credentials are fetched on first use, and again before they expire."""
        base, own = self._session, self._session.get_credentials()
        if own is None:
            raise exceptions.NoCredentialsError

        def sts(service: str, **keys: Any) -> Any:
            return base.client(service, config=_config(may_retry=True), **keys)

        fetcher = AssumeRoleCredentialFetcher(sts, own, role_arn, extra_args={"RoleSessionName": "scalewhy"})
        session = botocore.session.get_session()
        session._credentials = DeferredRefreshableCredentials(fetcher.fetch_credentials, "assume-role")
        return boto3.Session(botocore_session=session, region_name=self.region)


def _config(*, may_retry: bool) -> Any:
    retries = {"mode": "standard", "total_max_attempts": READ_ATTEMPTS if may_retry else 1}
    return Config(
        connect_timeout=CONNECT_SECONDS, read_timeout=READ_SECONDS, retries=retries, user_agent_extra="scalewhy"
    )


@contextmanager
def _translated(action: str) -> Iterator[None]:
    try:
        yield
    except exceptions.ClientError as error:
        told, status = error.response.get("Error", {}), error.response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        if error.operation_name.startswith("AssumeRole"):
            raise NoAnswer(
                f"the role can't be assumed: {told.get('Code')} for sts:AssumeRole", was_sent=False
            ) from None
        raise AwsError(action, str(told.get("Code")), str(told.get("Message")), status or 500) from None
    except ResponseParserError:
        raise NoAnswer("AWS gave an answer that can't be read", was_sent=True) from None
    except (exceptions.BotoCoreError, ValueError) as error:
        was_sent = isinstance(error, exceptions.HTTPClientError | exceptions.SSLError | exceptions.IncompleteReadError)
        raise NoAnswer(redact(str(error))[:300].rstrip("."), was_sent=was_sent) from None

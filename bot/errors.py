"""Failures that a user should read as one line. Anything else is a bug."""

from collections.abc import Iterable
from typing import Literal

from playbooks.model.kinds import Ref
from playbooks.model.unread import Gap, Unread

DEFAULT_COMMAND = "/scalewhy"
StoreFault = Literal["password", "refusal", "certificate", "outage"]


class Problem(Exception):
    exit_status = 2

    def worded_for(self, command: str) -> str:
        """For someone whose slash command has this name."""
        return str(self)


class BadInput(Problem):
    """A wrong call, a broken file, bad settings or an unknown target."""


class BadUsage(BadInput):
    """Its message shows what to type: `before`, the slash command's name, and `after`."""

    def __init__(self, before: str, after: str) -> None:
        self._before, self._after = before, after
        super().__init__(self.worded_for(DEFAULT_COMMAND))

    def worded_for(self, command: str) -> str:
        return f"{self._before} {command} {self._after}"


class Unresolved(BadInput):
    """A name that means nothing, or several things. The choices are what it may have meant."""

    def __init__(self, message: str, choices: Iterable[Ref]) -> None:
        super().__init__(message)
        self.choices = list(choices)


class Unreachable(Problem):
    """The target's own source is down, or denies us."""

    exit_status = 3


class StoreDown(Unreachable):
    """Redis didn't answer, or refused."""

    def __init__(self, message: str, fault: StoreFault = "outage") -> None:
        super().__init__(message)
        self.fault = fault


class ChatDown(Unreachable):
    """Slack didn't take a call."""

    def __init__(self, code: str, *, may_have_arrived: bool = False, is_passing: bool = False) -> None:
        super().__init__(f"Slack answered: {code}")
        self.code, self.may_have_arrived = code, may_have_arrived
        self.is_passing = is_passing  # an outage or a rate limit, so a later try may work

    @property
    def is_about_the_token(self) -> bool:
        return not self.is_passing and any(word in self.code for word in ("auth", "token", "account_inactive", "scope"))


class ChatTlsFailure(ChatDown):
    """Usually a proxy that signs with an authority of its own."""


def problem_of(unread: Unread | None, message: str) -> Problem:
    """For a target that can't be had. One that is absent or malformed is no outage."""
    is_outage = unread is not None and unread.gap is not Gap.UNDECODABLE
    return Unreachable(message) if is_outage else BadInput(message)

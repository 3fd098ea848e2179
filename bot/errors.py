"""Failures that a user should read as one line. Anything else is a bug."""

from collections.abc import Iterable

from playbooks.model.kinds import Ref


class Problem(Exception):
    exit_status = 2


class BadInput(Problem):
    """A wrong call, a broken file, bad settings or an unknown target."""


class Unresolved(BadInput):
    """A name that means nothing, or several things. The choices are what it may have meant."""

    def __init__(self, message: str, choices: Iterable[Ref]) -> None:
        super().__init__(message)
        self.choices = list(choices)


class Unreachable(Problem):
    """The target's own source is down, or denies us."""

    exit_status = 3


class StoreDown(Unreachable):
    """Redis didn't answer."""


class ChatDown(Unreachable):
    """Slack didn't take a call."""

    def __init__(self, code: str, *, may_have_arrived: bool = False) -> None:
        super().__init__(f"Slack answered: {code}")
        self.code, self.may_have_arrived = code, may_have_arrived

    @property
    def is_about_the_token(self) -> bool:
        return any(word in self.code for word in ("auth", "token", "account_inactive", "scope"))

"""Failures that a user should read as one line. Anything else is a bug."""


class Problem(Exception):
    exit_status = 2


class BadInput(Problem):
    """A wrong call, a broken file, bad settings or an unknown target."""


class Unreachable(Problem):
    """The target's own source is down, or denies us."""

    exit_status = 3


class StoreDown(Unreachable):
    """Redis didn't answer."""


class ChatDown(Unreachable):
    """Slack didn't take a call."""

    def __init__(self, code: str) -> None:
        super().__init__(f"Slack answered: {code}")
        self.code = code

"""How a write can fail, whichever system it was for."""


class WriteRefused(Exception):
    """Nothing was written, for certain."""


class WriteTurnedAway(WriteRefused):
    """Nothing was written, and the same call may succeed later: it was throttled, or never left."""

    def __init__(self, reason: str, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class WriteOvertaken(WriteRefused):
    """A precondition failed, because someone else changed the object first."""


class NothingToAnswer(WriteRefused):
    """The instance doesn't wait on that hook, or no longer."""


class WriteInDoubt(Exception):
    """Only the real state can tell whether it was written."""

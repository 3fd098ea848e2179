"""How a write can fail, whichever system it was for."""


class WriteRefused(Exception):
    """Nothing was written, for certain."""


class WriteThrottled(WriteRefused):
    """Nothing was written, and the same call may succeed later."""


class NothingToAnswer(WriteRefused):
    """The instance doesn't wait on that hook, or no longer."""


class WriteInDoubt(Exception):
    """Only the real state can tell whether it was written."""

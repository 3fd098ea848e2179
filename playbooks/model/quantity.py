"""Kubernetes quantities, held as the controllers hold them: whole thousandths, rounded up."""

import re
from decimal import ROUND_UP, Decimal
from functools import lru_cache

INT64_MAX = 2**63 - 1
MEBIBYTE = 1000 * 2**20  # in thousandths, like every figure here

_SUFFIXES = {
    **{suffix: Decimal(1000) ** power for power, suffix in enumerate(["n", "u", "m", "", *"kMGTPE"], -3)},
    **{f"{prefix}i": Decimal(1024) ** power for power, prefix in enumerate("KMGTPE", 1)},
}
_SPELLING = re.compile(r"([+-]?(?:\d{1,400}(?:\.\d{0,400})?|\.\d{1,400})(?:[eE][+-]?\d{1,5})?)([a-zA-Z]*)")


@lru_cache(maxsize=4096)
def to_milli(text: str) -> int:
    match = _SPELLING.fullmatch(text.strip())
    if not match or match[2] not in _SUFFIXES:
        raise ValueError(f"{text[:40]!r} is not a quantity such as 250m or 128Mi")
    milli = (Decimal(match[1]) * _SUFFIXES[match[2]] * 1000).to_integral_value(ROUND_UP)
    return int(milli.min(INT64_MAX).max(-INT64_MAX))


def from_milli(milli: int) -> str:
    """The exact spelling to write into an object."""
    if milli and milli % MEBIBYTE == 0:
        return f"{milli // MEBIBYTE}Mi"
    return f"{milli}m" if milli % 1000 else str(milli // 1000)


def to_decimal(milli: int) -> str:
    return f"{Decimal(milli).scaleb(-3).normalize():f}"


class Quantity:
    __slots__ = ("milli", "text")

    def __init__(self, written: object) -> None:
        self.text = str(written)
        self.milli = to_milli(self.text)

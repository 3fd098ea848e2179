"""Durations as Go writes them (1m30s), with days added."""

import re
from datetime import timedelta
from functools import lru_cache

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = rf"(\d{{1,7}}(?:\.\d+)?)({'|'.join(_SECONDS)})"


@lru_cache(maxsize=256)
def parse_duration(text: str) -> timedelta:
    if not re.fullmatch(f"(?:{_PART}){{1,6}}", text):
        raise ValueError("expected a duration such as 90s, 15m or 1h30m")
    return timedelta(seconds=sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PART, text)))

"""The Retry-After header of a call that was turned away."""

from datetime import UTC, datetime
from email.utils import parsedate_to_datetime


def seconds_in(header: str | None) -> float | None:
    """HTTP allows a count of seconds or a date."""
    text = (header or "").strip()
    if text.isdecimal():
        return float(text)
    try:
        return max(0.0, (parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds())
    except (ValueError, TypeError):
        return None

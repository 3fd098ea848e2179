"""A stretch of the past as people say it: "last night", "since 01:00", "36h" or two ISO times."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo

from bot.commands.words import take_duration
from bot.errors import BadInput
from bot.schedule import checked_timezone
from playbooks.model.past import Span

USUAL, LONGEST = timedelta(hours=24), timedelta(days=90)
CLOCKS_DIFFER = timedelta(minutes=2)
# In hours from the last midnight.
_NAMED = {
    **dict.fromkeys(("last night", "overnight", "at night", "during the night"), (-6, 9)),
    "yesterday": (-24, 0),
    "today": (0, 24),
    "this morning": (0, 12),
}
_CLOCK = re.compile(r"(\d{1,2})(?::(\d\d))? ?([ap]m)?", re.IGNORECASE)
_TIME = r"(yesterday|midnight|last night|\d[\w:.+-]*(?: ?(?:[ap]m|minutes?|hours?|days?|weeks?))?(?: \d\d:[\d:]+)?)"
_BETWEEN = re.compile(rf"\b(?:since|from|between) {_TIME}(?: ago)?(?: (?:until|till|to|and) {_TIME}(?: ago)?)?", re.I)
_LAST = re.compile(r"\b(?:(?:in|over|for|on|during) )?(?:the )?(?:last|past) (\d+ ?[a-z]+|hour|day|week)\b", re.I)
_BY_NAME = re.compile(rf"(?<![\w/.=-])({'|'.join(_NAMED)})(?![\w/=-])", re.IGNORECASE)


def with_span_as_options(text: str) -> str:
    """Rewrites a stretch of time in words as --since and --until."""
    if re.search(r"--(since|until)\b", text):
        return text
    if found := _BETWEEN.search(text):
        options = f'--since "{found[1]}"' + (f' --until "{found[2]}"' if found[2] else "")
    elif found := _LAST.search(text):
        count = "" if found[1][0].isdecimal() else "1 "
        options = f'--since "{count}{found[1]}"'
    elif found := _BY_NAME.search(text):
        options = f'--since "{found[1]}" --until "{found[1]}"'
    else:
        return text
    return f"{text[: found.start()]}{options} {text[found.end() :]}".strip()


def zone_named(written: str) -> ZoneInfo:
    try:
        return ZoneInfo(checked_timezone(written))
    except ValueError as error:
        raise BadInput(f"{written[:40]!r} is {error}.") from None


def span_of(since: str, until: str, now: datetime, zone: tzinfo) -> Span:
    """Either may be empty. A time of day means its latest occurrence, and a time without a zone is in `zone`."""
    end = _moment(until, now, now, zone, is_end=True) if until.strip() else now
    start = _moment(since, now, min(now, end), zone, is_end=False) if since.strip() else end - USUAL
    if max(start, end - CLOCKS_DIFFER) > now:
        raise BadInput(f"That time is in the future: it is now {now.astimezone(zone):%Y-%m-%d %H:%M %Z}.")
    if end - start < timedelta(minutes=1):
        raise BadInput("That stretch of time ends before it has begun. It must start at least a minute before its end.")
    if end - start > LONGEST + CLOCKS_DIFFER:
        raise BadInput(f"That stretch of time is longer than {LONGEST.days} days.")
    return Span(start.astimezone(UTC).replace(microsecond=0), min(now, end).astimezone(UTC).replace(microsecond=0))


def _moment(written: str, now: datetime, latest: datetime, zone: tzinfo, *, is_end: bool) -> datetime:
    text = " ".join(written.lower().split()).removesuffix(" ago").replace("midnight", "0:00")
    if text in _NAMED:
        midnight = datetime.combine(now.astimezone(zone), time(), zone)
        return min(now, (midnight + timedelta(hours=_NAMED[text][is_end])).astimezone(UTC))
    if text == "now":
        return now
    if (age := take_duration(words := text.removeprefix("-").split())) is not None and not words:
        return now - min(age, 10 * LONGEST)
    with suppress(ValueError):
        if (clock := _CLOCK.fullmatch(text)) and (clock[2] or clock[3]):
            hour = int(clock[1]) % 12 + 12 * (clock[3] == "pm") if clock[3] else int(clock[1])
            today = datetime.combine(latest.astimezone(zone), time(hour, int(clock[2] or 0)), zone)
            return (today if today < latest else today - timedelta(days=1)).astimezone(UTC)
        moment = datetime.fromisoformat(re.sub(" ?UTC$", "Z", text.upper()))
        if 2000 <= moment.year < 3000:
            return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    raise BadInput(f"{written[:40]!r} is not a time such as 36h, 7d, 01:00, yesterday or 2026-12-14T07:46:44Z.")

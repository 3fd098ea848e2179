"""A stretch of the past as people say it: "last night", "since 01:00", "36h" or two ISO times."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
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
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY = rf"(?:{'|'.join((*_NAMED, *_WEEKDAYS))}|\d{{4}}-\d\d-\d\d(?!t))"
_CLOCK = r"(?:midnight|noon|\d\d?(?::\d\d){0,2} ?[ap]m|\d\d?(?::\d\d){1,2})(?: utc)?"
_OTHER = r"now|\d[\w:.+-]*(?: (?:minutes?|hours?|days?|weeks?))?(?: ago)?"
_TIME = rf"({_DAY} (?:at )?{_CLOCK}|{_CLOCK}(?: {_DAY})?|{_DAY}|{_OTHER})(?![\w:+-])"
_BETWEEN = rf"(?:({_DAY}) )?(?:since|from|between) {_TIME}(?: (?:until|till|to|and) {_TIME})?"
_LAST = r"(?:(?:in|over|for|on|during) )?(?:the )?(?:last|past) (\d+ ?[a-z]+|hour|day|week)"
_PHRASES: dict[str, Callable[[re.Match[str]], tuple[str, str]]] = {
    _BETWEEN: lambda found: (f"{found[1] or ''} {found[2]}", found[3] or ""),
    rf"({_CLOCK}) ?- ?({_CLOCK})": lambda found: (found[1], found[2]),
    rf"until {_TIME}": lambda found: ("", found[1]),
    _LAST: lambda found: (found[1] if found[1][0].isdecimal() else f"1 {found[1]}", ""),
    rf"(?:on )?({_DAY})": lambda found: (found[1], found[1]),
}


def take_span(text: str) -> tuple[str, str]:
    """The text without a stretch of time in words, and that stretch as --since and --until."""
    for pattern, ends_of in () if re.search(r"--(since|until)\b", text) else _PHRASES.items():
        if found := re.search(rf"(?<![\w/.=-])(?<!-n )(?:{pattern})(?![\w/=-])", text, re.IGNORECASE):
            pairs = zip(("since", "until"), ends_of(found), strict=True)
            options = "".join(f' --{name} "{end.strip()}"' for name, end in pairs if end)
            return text[: found.start()].rstrip() + text[found.end() :], options
    return text, ""


def zone_named(written: str) -> ZoneInfo:
    try:
        return ZoneInfo(checked_timezone(written))
    except ValueError as error:
        raise BadInput(f"{written[:40]!r} is {error}.") from None


def span_of(since: str, until: str, now: datetime, zone: tzinfo) -> Span:
    """Either may be empty. A time of day means its latest occurrence, and a time without a zone is in `zone`."""
    since, until = (" ".join(each.lower().split()) for each in (since, until))
    if since and re.fullmatch(_CLOCK, until):
        start = _moment(since, now, now, zone, is_end=False)
        end = min(now, _moment(until, now, start + timedelta(days=1, minutes=1), zone, is_end=True))
    else:
        end = _moment(until, now, now, zone, is_end=True) if until else now
        start = _moment(since, now, min(now, end), zone, is_end=False) if since else end - USUAL
    if max(start, end - CLOCKS_DIFFER) > now:
        raise BadInput(f"That time is in the future: it is now {now.astimezone(zone):%Y-%m-%d %H:%M %Z}.")
    end += (
        timedelta(days=1) if since == until and re.fullmatch(_DAY, since) and start == end else timedelta()
    )  # one whole day
    if end - start < timedelta(minutes=1):
        raise BadInput("That stretch of time ends before it has begun. It must start at least a minute before its end.")
    if end - start > LONGEST + CLOCKS_DIFFER:
        raise BadInput(f"That stretch of time is longer than {LONGEST.days} days.")
    return Span(start.astimezone(UTC).replace(microsecond=0), min(now, end).astimezone(UTC).replace(microsecond=0))


def _moment(text: str, now: datetime, latest: datetime, zone: tzinfo, *, is_end: bool) -> datetime:
    """A time of day without a day is its last occurrence before `latest`."""
    if text == "now":
        return now
    if (age := take_duration(words := text.removeprefix("-").removesuffix(" ago").split())) is not None and not words:
        return now - min(age, 10 * LONGEST)
    with suppress(ValueError, OverflowError):
        if found := re.fullmatch(rf"(?:({_DAY}) ?)?(?:(?:at )?({_CLOCK}))?(?: ({_DAY}))?", text):
            day, own_zone = found[1] or found[3] or "", UTC if "utc" in text else zone
            moment = _on_day(day, found[2], (now if day else latest).astimezone(own_zone), is_end=is_end)
            return (
                min(now, moment.astimezone(UTC))
                if day in (*_NAMED, *_WEEKDAYS) and not found[2]
                else moment.astimezone(UTC)
            )
        moment = datetime.fromisoformat(re.sub(" ?UTC$", "Z", text.upper()))
        if 2000 <= moment.year < 3000:
            return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    raise BadInput(f"{text[:40]!r} is not a time such as 36h, 7d, 01:00, yesterday or 2026-12-14T07:46:44Z.")


def _on_day(day: str, clock: str | None, latest: datetime, *, is_end: bool) -> datetime:
    midnight = datetime.combine(latest, time(), latest.tzinfo)
    if day in _WEEKDAYS:
        midnight -= timedelta(days=(midnight.weekday() - _WEEKDAYS.index(day)) % 7)
    elif day and day not in _NAMED:
        midnight = datetime.combine(date.fromisoformat(day), time(), latest.tzinfo)
    first, last = _NAMED.get(day, (0, 24 if day in _WEEKDAYS else 0))
    if clock is None:
        return midnight + timedelta(hours=last if is_end else first)
    moment = midnight + _since_midnight(clock)
    is_a_day_late = moment > midnight + timedelta(hours=last + 3) if first < 0 else not day and moment >= latest
    return moment - timedelta(days=1) if is_a_day_late or day == "yesterday" else moment


def _since_midnight(clock: str) -> timedelta:
    text = clock.removesuffix(" utc").replace(" ", "").replace("midnight", "0:00").replace("noon", "12:00")
    layout = ":".join(["%I" if text.endswith("m") else "%H", "%M", "%S"][: text.count(":") + 1]) + "%p" * text.endswith(
        "m"
    )
    read = datetime.strptime(text, layout).replace(tzinfo=UTC)
    return timedelta(hours=read.hour, minutes=read.minute, seconds=read.second)

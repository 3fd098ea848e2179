from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from bot.commands import asked
from bot.commands.grammar import parse
from bot.commands.spans import span_of
from bot.errors import BadInput

BERLIN = ZoneInfo("Europe/Berlin")
NOW = datetime(2030, 10, 27, 10, tzinfo=BERLIN)  # the clocks went back in the night


@pytest.mark.parametrize(
    ("text", "since", "hours"),
    [
        ("history checkout", "26 11:00", 24),
        ("history checkout last night", "26 18:00", 16),
        ("why didn't checkout shrink last night?", "26 18:00", 16),
        ("checkout yesterday", "26 00:00", 24),
        ("history checkout since 01:00", "27 01:00", 10),
        ("history checkout since 11pm -n shop", "26 23:00", 12),
        ("history hpa checkout from 22:00 to 06:00", "26 22:00", 9),
        ("history checkout since yesterday 22:00 until now", "26 22:00", 13),
        ("history checkout since 10pm last night", "26 22:00", 13),
        ("history checkout yesterday from 02:00 to 04:00", "26 02:00", 2),
        ("history checkout from 02:00 to 04:00 yesterday", "26 02:00", 2),
        ("history checkout from 08:00 to 11:00", "27 08:00", 2),
        ("history checkout from 2030-10-20 22:00 to 06:00", "20 22:00", 8),
        ("history checkout 04:00-06:00", "27 04:00", 2),
        ("history checkout since 05:00 UTC", "27 06:00", 4),
        ("history checkout on friday", "25 00:00", 24),
        ("history checkout 2030-10-20", "20 00:00", 24),
        ("checkout in shop last night", "26 18:00", 16),
        ("history checkout 3h", "27 07:00", 3),
        ("history checkout --since 2h --until 1h", "27 08:00", 1),
        ("history checkout over the last 2 days", "25 11:00", 48),
        ("history checkout since 2030-10-27T06:00:00Z", "27 07:00", 3),
        ("what if checkout memory=90 last week", "20 11:00", 168),
    ],
)
def test_a_stretch_of_time_is_read_in_the_askers_zone(text, since, hours):
    command = parse(text)
    span = span_of(command.since, command.until, NOW.astimezone(UTC), BERLIN)
    assert (command.target.name, f"{span.since.astimezone(BERLIN):%d %H:%M}") == ("checkout", since)
    assert span.until - span.since == timedelta(hours=hours)


@pytest.mark.parametrize(
    "text", ["yesterday", "history", "hpa today", "hpa/yesterday", "report-today", "report-today -n a"]
)
def test_a_name_that_is_also_a_time_stays_a_name(text):
    assert isinstance(parse(text), asked.Why)


@pytest.mark.parametrize(
    ("since", "until", "cause"),
    [
        ("2031-01-01", "", "future"),
        ("1h", "2031-01-01", "future"),
        ("1h", "2h", "before it has begun"),
        ("91d", "", "90 days"),
        ("9999999d", "", "90 days"),
        ("25:00", "", "not a time"),
        ("13pm", "", "not a time"),
        ("soon", "", "not a time"),
    ],
)
def test_a_wrong_stretch_is_refused(since, until, cause):
    with pytest.raises(BadInput, match=cause):
        span_of(since, until, NOW.astimezone(UTC), BERLIN)

from datetime import UTC, datetime

import pytest

from bot.errors import BadInput
from bot.schedule import Schedule
from bot.settings import load_settings


@pytest.mark.parametrize(
    ("after", "due"),
    [
        ((3, 30, 12), (3, 31, 1, 0)),
        ((10, 26, 12), (10, 27, 0, 30)),
        ((10, 27, 0, 30), (10, 28, 1, 30)),
        ((10, 27, 1, 10), (10, 28, 1, 30)),
    ],
)
def test_a_time_that_the_clocks_skip_or_repeat_comes_once(after, due):
    schedule = Schedule("30 2 * * *", "Europe/Berlin")
    assert schedule.next_after(datetime(2030, *after, tzinfo=UTC)) == datetime(2030, *due, tzinfo=UTC)


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("cron: daily", "cron: not a schedule"),
        ("timezone: berlin", "Europe/Berlin"),
        ("cluster: x", "cluster: no"),
        ("labels: a b", "labels"),
    ],
)
def test_a_wrong_digest_in_the_settings_is_named(tmp_path, line, complaint):
    (path := tmp_path / "settings.yaml").write_text(f"digests:\n- channel: C1\n  {line}\n")
    with pytest.raises(BadInput, match=rf"digests\[0\].*{complaint}"):
        load_settings(path)

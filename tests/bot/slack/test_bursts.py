from types import SimpleNamespace

import pytest

from bot.service.bursts import LOOK_SECONDS, Bursts
from bot.slack.progress import progress


class Traffic:
    """Requests that arrive at these times, on a clock that stands at 0 and moves only while work is paused."""

    def __init__(self, arrivals):
        self.now, self._due = 0, sorted(arrivals)
        self.bursts = Bursts(lambda: self.now, self._advance)
        self._advance(0)

    def _advance(self, seconds):
        until = self.now + seconds
        while self._due and self._due[0] <= until:
            self.now = self._due.pop(0)
            self.bursts.note_arrival()
        self.now = until


def flood(start, end, a_second=100):
    return [n / a_second for n in range(int(start * a_second), int(end * a_second))]


@pytest.mark.parametrize(
    ("arrivals", "seconds"),
    [
        pytest.param([], 0, id="none"),
        pytest.param([0, 0, 0], 0, id="a few at once"),
        pytest.param([n * -0.1 for n in range(50)], 0, id="one after another"),
        pytest.param([*flood(-2, -1), 0], 0, id="after a burst"),
        pytest.param(flood(-0.1, 0.5), 0.7, id="in a burst"),
        pytest.param(flood(-9, -5) + flood(-0.1, 0.5), 0.7, id="in a second burst"),
        pytest.param(flood(-0.5, 9, 50), 1.56, id="early in an endless burst"),
        pytest.param(flood(-3, 9, 25), 0, id="late in an endless burst"),
        pytest.param([n / 4 for n in range(-12, 12)] * 4, 0, id="late in an endless row of bursts"),
        pytest.param(flood(-0.1, 9, 300), 0.41, id="in a burst that would fill the queue"),
    ],
)
def test_work_pauses_only_for_the_start_of_a_burst(arrivals, seconds):
    traffic = Traffic(arrivals)
    traffic.bursts.wait_out()
    assert seconds - 0.011 <= traffic.now <= seconds + (LOOK_SECONDS if seconds else 0)


def test_long_work_pauses_between_its_steps(monkeypatch):
    monkeypatch.setattr("bot.slack.progress.PAUSES", ())
    traffic = Traffic(flood(-0.1, 0.5))
    with progress(SimpleNamespace(services=SimpleNamespace(bursts=traffic.bursts))) as tell:
        tell("read 1,000 pods")
    assert traffic.now > 0.5

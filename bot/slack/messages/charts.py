"""Pictures: replicas and their deciding metric, a launch against its timers, or a past against its need."""

import io
import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from matplotlib import dates, rc_context, ticker
from matplotlib.figure import Figure

from playbooks import wording
from playbooks.history.account import History
from playbooks.model.history import Sample
from playbooks.model.past import Past
from playbooks.model.report import Report, Timeline

BLUE, ORANGE, GREEN, RED, GREY = "#1264a3", "#d9730d", "#007a5a", "#c0183c", "#767676"
MOST_MOMENTS = 14
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # names are text, whatever dollar signs they hold
    "font.size": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
}
_DRAWING = threading.Lock()  # matplotlib's settings are global


@dataclass(frozen=True)
class Chart:
    title: str
    png: bytes


def chart_of(report: Report, samples: Sequence[Sample], now: datetime) -> Chart | None:
    if (timeline := report.timeline) and any(each.time for each in timeline.moments):
        return _drawn(lambda figure: _launch(figure, timeline, now))
    sized = [each for each in samples if each.size is not None]
    return _drawn(lambda figure: _replicas(figure, report, sized)) if sized else None


def chart_of_history(found: History) -> Chart | None:
    past = found.past
    return _drawn(lambda figure: _against_need(figure, found, past)) if past and found.noun else None


def _drawn(draw: Callable[[Figure], str]) -> Chart:
    with _DRAWING, rc_context(_STYLE):
        figure = Figure(figsize=(9, 4.6), dpi=130, layout="constrained")
        title = draw(figure)
        figure.suptitle(_short(title, 85), x=0.01, ha="left", fontweight="bold")
        figure.savefig(png := io.BytesIO(), format="png")
        return Chart(title, png.getvalue())


def _against_need(figure: Figure, found: History, past: Past) -> str:
    axis: Any = figure.subplots()
    # Each point is drawn from its start to its end, so that a stretch without data stays blank.
    edges = [edge for time, length in zip(past.times, past.lengths, strict=True) for edge in (time, time + length)]
    is_cut = [end != start for end, start in zip(edges[1::2], [*edges[2::2], 0], strict=True)]
    days = [edge / 86400 for start, end in zip(edges[::2], edges[1::2], strict=True) for edge in (start, end, end)]
    for label, column, colour in ((f"{found.noun}s", past.sizes, BLUE), ("needed", found.needs, GREEN)):
        if any(each is not None for each in column):
            known = (math.nan if each is None else each for each in column)
            values = [
                v for each, cut in zip(known, is_cut, strict=True) for v in (each, each, math.nan if cut else each)
            ]
            axis.plot(days, values, color=colour, linewidth=2 if colour == BLUE else 1.2, label=label)
    for number, period in enumerate(found.held):
        axis.axvspan(period.since, period.until, color=RED, alpha=0.1, linewidth=0, label=None if number else "held")
    _as_dates(axis, found.zone)
    axis.set(xlim=tuple(found.span), ylim=(0, 1.2 * axis.get_ylim()[1]), xlabel=str(found.zone))
    axis.yaxis.set_major_locator(ticker.MaxNLocator(5, integer=True))
    axis.legend(loc="upper left", ncols=3, frameon=False, borderaxespad=0)
    return f"{found.target.path}: {found.noun}s{' against need' * bool(past.tracks)}"


def _as_dates(axis: Any, zone: tzinfo) -> None:
    locator = dates.AutoDateLocator(tz=zone, minticks=2, maxticks=8)  # type: ignore[no-untyped-call]
    axis.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator, tz=zone))  # type: ignore[no-untyped-call]


def _replicas(figure: Figure, report: Report, samples: Sequence[Sample]) -> str:
    metric = next((each for each in reversed(samples) if each.metric), None)
    axes: Any = figure.subplots(
        2 if metric else 1, 1, sharex=True, squeeze=False, height_ratios=[1, 2] if metric else [1]
    )[:, 0]
    times, sizes = [each.at for each in samples], [each.size or 0 for each in samples]
    noun, dots = "replicas" if report.target.namespace else "instances", "o" if len(samples) < 40 else ""
    axes[0].step(times, sizes, where="post", color=BLUE, marker=dots, markersize=4, linewidth=2)
    axes[0].annotate(
        str(sizes[-1]), (times[-1], sizes[-1]), (0, 6), textcoords="offset points", ha="center", color=BLUE
    )
    axes[0].set(ylabel=noun, ylim=(0, max(sizes) * 1.4 + 0.5))
    axes[0].yaxis.set_major_locator(ticker.MaxNLocator(4, integer=True))
    if metric:
        _metric(axes[1], samples, metric, dots)
    margin = max(timedelta(minutes=1), (times[-1] - times[0]) / 40)
    _as_dates(axes[-1], UTC)
    more = "; one is added each minute for the next hour" * (len(samples) < 5)
    axes[-1].set(
        xlim=(times[0] - margin, times[-1] + margin), xlabel=f"UTC · {wording.plural(len(samples), 'sample')}{more}"
    )
    return f"{report.target.path}: {noun}{f', and {metric.metric} against its shrink threshold' if metric else ''}"


def _metric(axis: Any, samples: Sequence[Sample], latest: Sample, dots: str) -> None:
    """Where another metric decided, there is a gap."""

    def series(name: str) -> list[float]:
        values = (
            getattr(each, name) if (each.metric, each.unit) == (latest.metric, latest.unit) else None
            for each in samples
        )
        return [math.nan if value is None else value for value in values]

    def figure(value: float | None) -> str:
        return f"{wording.number(value or 0)}{latest.unit}"

    times, values, thresholds = [each.at for each in samples], series("value"), series("threshold")
    label = f"{_short(latest.metric, 40)}: now {figure(latest.value)}"
    axis.plot(times, values, color=ORANGE, marker=dots, markersize=4, linewidth=2, label=label)
    if latest.threshold is not None:
        style = {"color": GREEN, "linestyle": "--", "label": f"asks for fewer at {figure(latest.threshold)} or less"}
        if len(samples) == 1:
            axis.axhline(latest.threshold, **style)
        else:
            axis.step(times, thresholds, where="post", **style)
            axis.fill_between(times, thresholds, step="post", color=GREEN, alpha=0.08, linewidth=0)
    highest = max(each for each in (*values, *thresholds) if not math.isnan(each))
    axis.set(ylim=(0, highest * 1.35 or 1) if highest >= 0 else None, ylabel=latest.unit)
    axis.legend(loc="upper left", ncols=2, frameon=False, borderaxespad=0)


def _launch(figure: Figure, timeline: Timeline, now: datetime) -> str:
    moments, axis = timeline.moments[:MOST_MOMENTS], figure.subplots()
    start = min(each.time for each in timeline.moments if each.time)

    def minutes(time: datetime) -> float:
        return (time - start).total_seconds() / 60

    ends = [minutes(each.time) for each in moments if each.time]
    width = max(1, *ends) * 1.12
    for row, moment in enumerate(moments):
        if moment.time:
            unfired = GREY if moment.is_timer else BLUE
            colour = RED if moment.has_fired else unfired
            at = minutes(moment.time)
            axis.plot(at, row, "D" if moment.is_timer else "o", color=colour, markersize=8, clip_on=False)
            axis.hlines(row, 0, at, color=colour, linewidth=1.5, linestyle=":" if moment.is_timer else "-")
            axis.text(at + width / 60, row, f"{at:.1f}".removesuffix(".0"), va="center", color=colour)
    if minutes(now) < width:
        axis.axvline(minutes(now), color=GREEN, linewidth=1, alpha=0.4, zorder=0)
        axis.text(minutes(now), -0.5, "now", color=GREEN, ha="center", va="bottom")
    axis.set_yticks(range(len(moments)), [_short(each.label, 58) for each in moments])
    axis.set(xlim=(0, width), ylim=(len(moments) - 0.5, -0.5), xlabel=f"minutes from {start:%H:%M:%S} UTC")
    return f"Launch of {timeline.instance}: its stages against its timers"


def _short(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"

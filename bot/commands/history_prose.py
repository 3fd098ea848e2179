"""The parts of a history that read the same in Slack and in the terminal."""

from playbooks import wording
from playbooks.history.account import History
from playbooks.model.report import Verdict

_BARS = "▁▂▃▄▅▆▇█"


def periods(found: History, most: int) -> list[tuple[Verdict, str]]:
    """Where there are too many, the held and then the longest ones, still in their order."""
    weightiest = sorted(found.periods, key=lambda each: (each.cause.verdict is not Verdict.HELD, -each.seconds))
    return [
        (each.cause.verdict, f"{found.clock(each.since)} to {found.clock(each.until)}: {found.summary_of(each)}")
        for each in sorted(weightiest[:most], key=lambda each: each.since)
    ]


def happenings(found: History, most: int) -> list[str]:
    weightiest = sorted(found.happenings, key=lambda each: -each.weight)[:most]
    return [f"{found.clock(each.at)}: {each.summary}" for each in sorted(weightiest)]


def totals(found: History, most_periods: int, most_happenings: int) -> str:
    sentences = []
    if found.excess_replica_hours >= 0.5:
        sentences.append(f"In all, {wording.number(found.excess_replica_hours)} replica-hours were more than needed.")
    if found.past and found.noun:
        sentences.append(f"The count changed {wording.plural(found.rescales, 'time')}.")
    spare = {"brief period": len(found.periods) - most_periods, "small rise": len(found.happenings) - most_happenings}
    if left_out := [wording.plural(count, noun) for noun, count in spare.items() if count > 0]:
        sentences.append(f"Left out: {wording.names(left_out)}.")
    source = f"From {found.past.source}. " if found.past else ""
    return " ".join([*sentences, f"{source}Times are in {found.zone}."])


def bars(found: History, width: int) -> list[str]:
    """The count and the need, each as a line of bars on one scale. A blank has no data."""
    past, (start, end) = found.past, found.span.seconds
    if past is None or not found.noun:
        return []
    lines = {f"{found.noun}s": past.sizes, "needed": found.needs}
    highest = max((each for column in lines.values() for each in column if each), default=1)
    rows = []
    for name, column in lines.items():
        cells: dict[int, int] = {}
        for time, length, value in zip(past.times, past.lengths, column, strict=True):
            first, last = ((each - start) * width // (end - start) for each in (time, time + length - 1))
            cells |= {at: max(value, cells.get(at, 0)) for at in range(first, last + 1)} if value is not None else {}
        drawn = (_BARS[round(7 * cells[at] / highest)] if at in cells else " " for at in range(width))
        rows += [f"{name:10}{''.join(drawn)} up to {max(cells.values())}"] if cells else []
    since, until = map(found.clock, found.span)
    return [*rows, f"{'':10}{since}{until:>{width - len(since)}}"]

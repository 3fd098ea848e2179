"""For how much of the day a step frees its nodes, where it builds on a step that works only part of the day."""

from collections.abc import Sequence
from dataclasses import replace

from playbooks.savings.search import Pull
from playbooks.savings.simulation import Lever, State

BANDS = 4  # each takes a replay of the plan, so similar shares are tried together


def with_shared_hours(start: State, pulls: Sequence[Pull]) -> list[Pull]:
    """Replays the plan without its briefer levers. A node that then stays goes only in their hours."""
    shares: dict[str, float] = {}
    bands = sorted({_band(lever) for pull in pulls for lever in pull.levers})
    if len(bands) < 2:
        return list(pulls)
    for band in bands:
        state, briefest = start, 1.0
        for pull in pulls:
            levers = [each for each in pull.levers if _band(each) >= band]
            briefest = min([briefest, *(each.share for each in levers)])
            freed = pull.freed
            if band > bands[0]:
                state, freed = state.pulling(levers).settled(each.node.name for each in freed)
            shares |= {each.node.name: min(briefest, pull.share) for each in freed}
    return [replace(pull, share=_mean_share(pull, shares)) for pull in pulls]


def _band(lever: Lever) -> int:
    return int(lever.share * BANDS)


def _mean_share(pull: Pull, shares: dict[str, float]) -> float:
    return sum(each.worth * shares[each.node.name] for each in pull.freed) / sum(each.worth for each in pull.freed)

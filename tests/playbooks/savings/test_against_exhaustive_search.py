"""Random small clusters, against a search of every order of removals that shares no code with the plan."""

import random
from functools import cache

import pytest

from tests.saved_estate import HOURLY, PINNED, Estate

ROOM, THRESHOLD = 3990, 1990  # beside a DaemonSet's 10m


def drawn(seed):
    """Every node has a pod that must be let go, so none goes without a change."""
    dice = random.Random(seed)
    types = [dice.choice(list(HOURLY)) for _ in range(dice.randint(4, 6))]
    estate, loads = Estate(*types, minimum=dice.randint(0, 2)), [[] for _ in types]
    while not all(loads):
        cpu = dice.choice([300, 600, 900, 1300, 2200])
        nodes = [at for at in dice.sample(range(len(types)), 2) if sum(loads[at]) + cpu <= ROOM]
        name, is_guarded = f"app{len(estate.objects)}", len(nodes) == 2 and dice.random() < 0.5
        estate.deploy(name, cpu, *nodes, marks=() if is_guarded else PINNED)
        if is_guarded:
            estate.guard(name, 2)
        for at in nodes:
            loads[at].append(cpu)
    return estate, types, loads


def best_saving(types, loads, minimum):
    def placements(pods, nodes):
        if not pods:
            yield nodes
        for at, (price, own) in enumerate(nodes if pods else ()):
            if sum(own) + pods[0] <= ROOM:
                yield from placements(
                    pods[1:], (*nodes[:at], (price, tuple(sorted((*own, pods[0])))), *nodes[at + 1 :])
                )

    @cache
    def best(nodes):
        light = [at for at, (_, own) in enumerate(nodes) if sum(own) < THRESHOLD and len(nodes) > minimum]
        rests = ((at, rest) for at in light for rest in placements(nodes[at][1], nodes[:at] + nodes[at + 1 :]))
        return max((nodes[at][0] + best(tuple(sorted(rest))) for at, rest in rests), default=0)

    return 730 * best(tuple((HOURLY[each], tuple(own)) for each, own in zip(types, loads, strict=True)))


def test_the_plan_is_close_to_the_best_and_never_above_it(request):
    pairs = []
    for seed in range(request.config.getoption("--random-estates")):
        estate, types, loads = drawn(seed)
        plan, best = estate.plan(), best_saving(types, loads, estate.group["MinSize"])
        freed = [int(name[1:]) for _, names in estate.told(plan.steps) for name in names]
        assert (len(set(freed)), plan.going) == (len(freed), []), seed
        assert all(sum(loads[at]) < THRESHOLD for at in freed), seed
        assert plan.monthly_saving <= best + 1e-6, seed
        pairs.append((plan.monthly_saving, best))
    short = [seed for seed, (ours, best) in enumerate(pairs) if ours < 0.95 * best]
    ours, best = map(sum, zip(*pairs, strict=True))
    print(f"{ours / best:.2%} of the best in all; more than 5% short in {len(short)} of {len(pairs)}: {short}")
    # The search also chooses where each pod lands, which no plan can, so it wins outright in a few.
    assert ours == pytest.approx(best, rel=0.05)
    assert len(short) <= 0.05 * len(pairs)

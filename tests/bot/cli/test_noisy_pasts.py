"""Histories and backtests of a played HPA on noisy loads, from a real Prometheus."""

import json
import re
from datetime import datetime

import pytest

from tests import manifests as m
from tests.lab.played_hpa import Load, PlayedHpa, daily, memory, queue
from tests.saved import NOW, Saved

CPU, MEMORY = m.resource("cpu", 80), m.resource("memory", 80)


@pytest.fixture
def ask(run, prometheus, tmp_path):
    def asking(saved, played, verb, *words):
        prometheus.fill(played.samples)
        (tmp_path / "saved.json").write_text(json.dumps(saved.documents()))
        source = "--from", tmp_path / "saved.json", "--now", NOW.isoformat(), "--prometheus", prometheus.url
        since = () if verb == "why" else ("--since", f"{played.hours}h")
        return json.loads(run(verb, "web", *words, *source, *since, "--json")[1])

    return asking


def plain(count=10, *metrics, **more):
    return Saved(count, *metrics or [CPU], **{"cpu": 66, "maximum": 20} | more)


def under_keda(lowest):
    saved = Saved(5, m.external("q", m.average("10")), minimum=max(1, lowest), maximum=20).external("q", 52)
    return saved.under_keda({"type": "rabbitmq", "metadata": {}}, minReplicaCount=lowest)


def night(hour):
    return 220 if 2 <= hour < 10 else 830


def spiking(every, length):
    return Load(lambda hour: 1300 if hour * 60 % every < length else 150)


def hours_of(found, verdict, code):
    own = (each for each in found["periods"] if each["verdict"] == verdict and code in (None, each["code"]))
    return (
        sum((datetime.fromisoformat(e["until"]) - datetime.fromisoformat(e["from"])).total_seconds() for e in own)
        / 3600
    )


PASTS = {
    "memory": lambda: (
        plain(10, CPU, MEMORY),
        PlayedHpa(12, 10, [Load(night), memory(79)]),
        "held",
        "hpa.memory-floor",
        8,
    ),
    "a failing metric": lambda: (
        plain(10, CPU, MEMORY),
        PlayedHpa(12, 10, [Load(night), memory(lambda h: None if 1 < h < 10 else 20)]),
        "held",
        "hpa.metric-failing",
        8,
    ),
    "no metric": lambda: (
        plain(),
        PlayedHpa(6, 10, [Load(lambda h: None if 1 < h < 4 else 830)]),
        "held",
        "hpa.metric-failing",
        3,
    ),
    "starved and stuck": lambda: (plain(), PlayedHpa(6, 4, [Load(1200)], is_stuck=True), "held", "hpa.rising", 6),
    "noisy rounding": lambda: (
        plain(minimum=1),
        PlayedHpa(8, 3, [Load(168)], minimum=1, noise=0.04),
        "held",
        "hpa.rounding",
        8,
    ),
    "noisy tolerance": lambda: (
        plain(maximum=60),
        PlayedHpa(8, 40, [Load(3000)], maximum=60),
        "held",
        "hpa.tolerance",
        8,
    ),
    "noise about the target": lambda: (plain(), PlayedHpa(8, 10, [Load(808)]), "held", None, 0),
    "flapping": lambda: (plain(), PlayedHpa(8, 2, [spiking(14, 3)]), "held", "hpa.flapping", 8),
    "spikes in a long window": lambda: (
        plain(down={"stabilizationWindowSeconds": 3600}),
        PlayedHpa(8, 17, [spiking(30, 2)], window=3600, noise=0),
        "held",
        "hpa.stabilizing",
        8,
    ),
    "a slow policy": lambda: (
        plain(down={"policies": [m.policy("Pods", 1, 900)]}),
        PlayedHpa(4, 20, [Load(100)], pace=900),
        "waiting",
        "hpa.rate-limited",
        4,
    ),
    "disabled only today": lambda: (
        plain(down={"selectPolicy": "Disabled"}),
        PlayedHpa(6, 16, [Load(lambda h: 1330 if h < 2 else 100)]),
        "held",
        None,
        0,
    ),
    "KEDA never idles": lambda: (under_keda(0), PlayedHpa(8, 1, [queue(0)], minimum=1), "held", "keda.cooldown", 8),
    "zero under a minimum": lambda: (
        under_keda(3),
        PlayedHpa(8, 3, [queue(20)], minimum=3, is_idle=lambda h: 1 < h < 7),
        "held",
        None,
        6,
    ),
}


@pytest.mark.parametrize("name", PASTS)
def test_the_cause_and_its_hours(ask, name):
    saved, played, verdict, code, hours = PASTS[name]()
    assert hours_of(ask(saved, played, "history"), verdict, code) == pytest.approx(hours, abs=0.35)


def test_an_exporters_restarts_dont_cut_the_night_short(ask):
    played = PlayedHpa(12, 10, [Load(night), memory(79)], is_unscraped=lambda hour: hour % 3 > 2.95)
    assert re.findall(r"\d\d:\d\d", ask(plain(10, CPU, MEMORY), played, "history")["summary"]) == ["02:00", "10:00"]


def test_hours_at_the_maximum_come_before_a_blip(ask):
    played = PlayedHpa(
        8, 20, [Load(lambda h: 3000 if h < 6 else 300), memory(lambda h: None if 6.02 < h < 6.06 else 20)]
    )
    assert re.findall(r"\d\d:\d\d", ask(plain(10, CPU, MEMORY), played, "history")["summary"]) == ["04:00", "10:00"]


def test_a_namesake_that_shares_the_exporters_namespace_stays_out(ask):
    played = PlayedHpa(3, 2, [Load(50)], labels={"exported_namespace": "shop"})
    played.samples += PlayedHpa(3, 20, [Load(4000)], labels={"exported_namespace": "secret"}).samples
    assert ask(plain(), played, "history")["periods"][0]["sizes"] == [2, 2]


BACKTESTS = {
    "cpu=60": lambda: (plain(), [Load(daily)], PlayedHpa(12, 3, [Load(daily, target=60)])),
    "window=30m": lambda: (plain(), [spiking(60, 15)], PlayedHpa(12, 3, [spiking(60, 15)], window=1800)),
    "q=200": lambda: (
        plain(5, m.external("q", m.average("100"))).external("q", 480),
        [queue(daily, 100)],
        PlayedHpa(12, 3, [queue(daily, 200)]),
    ),
    "q=125": lambda: (
        plain(5, m.external("q", m.value("100"))).external("q", 100),
        [queue(daily, 100, "value")],
        PlayedHpa(12, 3, [queue(daily, 125, "value")]),
    ),
}


@pytest.mark.parametrize("setting", BACKTESTS)
def test_a_backtest_gives_the_hours_of_an_hpa_with_that_setting(ask, setting):
    saved, loads, twin = BACKTESTS[setting]()
    found = ask(saved, PlayedHpa(12, 3, loads), "what-if", setting)["backtest"]
    assert found["after"]["replica_hours"] == pytest.approx(twin.replica_hours, rel=0.04)


def test_a_change_that_changes_nothing_keeps_the_peak(ask):
    before, after = ask(plain(), PlayedHpa(6, 3, [spiking(60, 15)]), "what-if", "max=21")["backtest"].values()
    assert after["peak_percent_of_target"] == pytest.approx(before["peak_percent_of_target"], rel=0.1)


def test_a_dropped_metric_still_starves(ask):
    found = ask(plain(3, CPU, MEMORY, memory=30), PlayedHpa(12, 3, [Load(daily), memory(30)]), "what-if", "cpu=off")
    assert found["backtest"]["after"]["minutes_starved"] > 500


def test_a_minimum_for_keda_costs_its_idle_hours(ask):
    played = PlayedHpa(12, 5, [queue(52)], minimum=1, noise=0, is_idle=lambda hour: 2 < hour < 8)
    found = ask(under_keda(0), played, "what-if", "min=1")["backtest"]
    assert found["after"]["replica_hours"] == pytest.approx(played.replica_hours + 6, rel=0.1)


def test_a_fix_isnt_credited_with_an_earlier_change(ask):
    played = PlayedHpa(24, 15, [Load(180)], minimum=lambda hour: 15 if hour < 20 else 1, scrape=60, noise=0.01)
    effect = ask(plain(3, cpu=60, minimum=1), played, "why")["findings"][0]["fixes"][0]["effect"]
    assert float(re.search(r"([\d.]+) fewer replica-hours", effect)[1]) <= 25

"""history and backtests in the terminal, on a real Prometheus."""

import json
import socket
from datetime import UTC, datetime, timedelta

import pytest

from bot.doctor.prometheus import check_prometheus
from bot.settings import PrometheusSettings
from bot.sources.prometheus import Prometheus
from playbooks.model import kinds
from playbooks.model.kinds import Ref
from playbooks.model.past import Span
from tests import manifests as m
from tests.lab.processes import free_port
from tests.lab.state_metrics import days_and_flat_nights, scrape, with_figures
from tests.saved import NOW, Saved

END = int(NOW.timestamp())
HOUR = 3600


@pytest.fixture
def saved():
    return Saved(10, m.resource("cpu", 80), m.resource("memory", 80), cpu=22, memory=79, maximum=20)


@pytest.fixture
def ask(run, saved, prometheus, tmp_path):
    def asking(*words, url=None, is_json=True):
        (tmp_path / "saved.json").write_text(json.dumps(saved.documents()))
        source = "--from", tmp_path / "saved.json", "--now", NOW.isoformat(), "--prometheus", url or prometheus.url
        status, out, error = run(*words, *source, *["--json"] * is_json)
        assert status == 0, error
        return json.loads(out) if is_json else out

    return asking


def steady(hpa, first_hour, last_hour, replicas, labels=(), **percents):
    """The hours count back from now."""
    times = range(END - first_hour * HOUR, END - last_hour * HOUR, 60)
    return [each for at in times for each in scrape(with_figures(hpa, replicas, **percents), at, **dict(labels))]


def periods(found):
    return [(each["from"][11:16], each["verdict"], each["code"]) for each in found["periods"]]


def test_a_flat_night_is_the_first_sentence(ask, saved, prometheus):
    prometheus.fill(days_and_flat_nights(saved.hpa, END, 2, busy=14))
    found = ask("history", "web")
    assert periods(found) == [
        ("12:00", "fine", "hpa.load"),
        ("22:00", "held", "hpa.memory-floor"),
        ("06:00", "fine", "hpa.load"),
    ]
    assert (found["excess_replica_hours"], found["rescales"], found["unread"]) == (7 * 8, 8, [])
    assert (found["periods"][0]["from"], found["periods"][-1]["until"]) == (
        "2030-05-05T12:00:00Z",
        "2030-05-06T12:00:00Z",
    )
    text = ask("history", "web", "--since", "last night", "--timezone", "europe/berlin", is_json=False)
    assert all(figure in text.split("\n\n")[0] for figure in ("00:00", "08:00", "10 replicas", " 3 "))


@pytest.mark.parametrize(
    ("replicas", "percents", "expected"),
    [
        (20, {"cpu": 190, "memory": 30}, ("held", "hpa.at-max")),
        (2, {"cpu": 5, "memory": 30}, ("fine", "hpa.at-min")),
        (8, {"memory": 10}, ("held", "hpa.metric-failing")),
        (3, {"cpu": 60, "memory": 10}, ("held", "hpa.rounding")),
        (15, {"cpu": 73, "memory": 10}, ("held", "hpa.tolerance")),
        (8, {"cpu": 10, "memory": 10}, ("held", "hpa.disagrees")),
        (8, {}, ("unknown", None)),
    ],
)
def test_the_figures_give_the_cause(ask, saved, prometheus, replicas, percents, expected):
    prometheus.fill(steady(saved.hpa, 3, 0, replicas, **percents))
    assert periods(ask("history", "web", "--since", "3h"))[-1][1:] == expected


def test_a_stretch_without_data_is_unknown(ask, saved, prometheus):
    prometheus.fill([*steady(saved.hpa, 8, 6, 5, cpu=80, memory=9), *steady(saved.hpa, 2, 0, 5, cpu=80, memory=9)])
    found = ask("history", "web", "--since", "10h")
    assert [each[1] for each in periods(found)] == ["unknown", "fine", "unknown", "fine"]
    assert found["periods"][2]["from"][11:16] <= "06:01"


def test_two_exporters_are_not_added_up(ask, saved, prometheus):
    exporters = ({"instance": name} for name in "ab")
    prometheus.fill(each for labels in exporters for each in steady(saved.hpa, 2, 0, 10, labels, cpu=22, memory=79))
    assert ask("history", "web", "--since", "2h")["excess_replica_hours"] == 14


def test_two_clusters_in_one_store_are_not_mixed(ask, saved, prometheus, tmp_path):
    sizes = {"a": 10, "b": 6}
    prometheus.fill(
        e for name, n in sizes.items() for e in steady(saved.hpa, 2, 0, n, {"cluster": name}, cpu=80, memory=9)
    )
    mixed = ask("history", "web", "--since", "2h")
    assert (periods(mixed), [each["source"] for each in mixed["unread"]]) == (
        [("10:00", "unknown", None)],
        ["Prometheus"],
    )
    settings = {"clusters": [{"prometheus": {"url": prometheus.url, "labels": {"cluster": "b"}}}]}
    (tmp_path / "settings.yaml").write_text(json.dumps(settings))
    assert ask("history", "web", "--since", "2h", "--config", tmp_path / "settings.yaml")["periods"][0]["sizes"] == [
        6,
        6,
    ]


def test_a_label_value_stays_a_value(prometheus):
    odd = 'x"} or up{a="\\'
    prometheus.fill(steady(m.hpa(m.workload("web", "shop", 1), m.resource("cpu", 80)), 1, 0, 4, {"site": odd}, cpu=80))
    source = Prometheus("a", PrometheusSettings(url=prometheus.url, labels={"site": odd}), None)
    span = Span(NOW - timedelta(hours=1), NOW)
    assert set(source.recall(Ref("a", kinds.HPA.name, "shop", "web"), span).past.sizes) == {4}
    assert source.recall(Ref("a", kinds.HPA.name, "shop", odd), span).past.sizes == []


def test_an_hpa_that_is_gone_still_has_its_past(ask, prometheus):
    gone = m.hpa(m.workload("cart", "old", 1), m.resource("cpu", 80), name="cart-hpa")
    prometheus.fill(steady(gone, 5, 3, 10, cpu=200))
    found = ask("history", "cart")
    assert (found["target"], found["periods"][1]["code"]) == ("hpa/old/cart-hpa", "hpa.at-max")


def test_rises_and_changed_bounds_are_told(ask, saved, prometheus):
    raised = saved.hpa | {"spec": saved.hpa["spec"] | {"minReplicas": 4}}
    prometheus.fill(
        [
            *steady(saved.hpa, 3, 2, 5, cpu=80, memory=9),
            *steady(saved.hpa, 2, 1, 9, cpu=80, memory=9),
            *steady(raised, 1, 0, 9, cpu=80, memory=9),
        ]
    )
    assert [(each["at"][11:16], each["kind"]) for each in ask("history", "web")["events"]] == [
        ("10:00", "rise"),
        ("11:00", "setting"),
    ]


def test_a_backtest_runs_the_recorded_load_through_other_settings(ask, saved, prometheus):
    prometheus.fill(days_and_flat_nights(saved.hpa, END, 2))
    before, after = ask("what-if", "web", "memory=off", "--since", "2d")["backtest"].values()
    assert (before["replica_hours"], before["rescales"], before["minutes_at_max"]) == (480, 0, 0)
    # Coming from below, the day's load of a little over ten replicas is rounded up to eleven.
    assert after["replica_hours"] == pytest.approx(10 * 10 + 2 * 8 * 3 + 22 * 11, rel=0.01)
    capped = ask("what-if", "web", "max=5", "--since", "2d")["backtest"]["after"]
    assert (capped["peak_percent_of_target"], capped["minutes_at_max"]) == (pytest.approx(200, rel=0.01), 2880)


def test_a_fix_shows_its_backtest_and_a_bundle_keeps_it(ask, run, saved, prometheus, tmp_path):
    prometheus.fill(days_and_flat_nights(saved.hpa, END, 2))
    found = ask("why", "web", "--save", tmp_path / "bundle")
    assert all("replica-hours" in fix["effect"] for fix in found["findings"][0]["fixes"])
    assert json.loads(run("why", "web", "--from", tmp_path / "bundle", "--json")[1])["findings"] == found["findings"]
    assert json.loads(run("history", "web", "--from", tmp_path / "bundle", "--json")[1])["excess_replica_hours"] == 56


def test_a_minimum_is_judged_by_the_recorded_need(ask, saved, prometheus):
    saved.__init__(8, m.resource("cpu", 80), cpu=30, minimum=8)
    assert ask("why", "web")["verdict"] == "fine"
    prometheus.fill(steady(saved.hpa, 30, 0, 8, cpu=30))
    found = ask("why", "web")
    assert (found["verdict"], found["findings"][0]["facts"]["peak"]) == ("held", 3)


@pytest.mark.parametrize("is_silent", [False, True])
def test_why_answers_without_a_prometheus_that_is_down_or_silent(ask, is_silent):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        found = ask("why", "web", url=f"http://127.0.0.1:{silent.getsockname()[1] if is_silent else free_port()}")
    assert (found["verdict"], [each["source"] for each in found["unread"] if each["source"] == "Prometheus"]) == (
        "held",
        ["Prometheus"],
    )


def test_a_partial_answer_is_listed_as_unread(monkeypatch, ask):
    reply = {"status": "success", "data": {"result": []}, "warnings": ["store 2 is down"]}
    monkeypatch.setattr("bot.sources.web.call", lambda *_: json.dumps(reply).encode())
    assert "store 2 is down" in ask("history", "web")["unread"][0]["reason"]


def test_doctor_tells_what_prometheus_lacks(saved, prometheus):
    def statuses(url=prometheus.url):
        return [each.status for each in check_prometheus(Prometheus("a", PrometheusSettings(url=url), None))]

    assert statuses() == statuses(f"http://127.0.0.1:{free_port()}") == ["failed"]
    now = int(datetime.now(UTC).timestamp())
    prometheus.fill(scrape(with_figures(saved.hpa, 3), now - 20))
    assert statuses() == ["warning"]
    prometheus.fill(scrape(with_figures(saved.hpa, 3, cpu=5), now - 10))
    assert statuses() == ["ok"]

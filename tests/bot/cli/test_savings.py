import csv
import io
import json

import pytest

from bot.settings import ClusterSettings
from bot.sources.connection import Cluster
from playbooks.model.prices import Offer
from playbooks.model.unread import Gap
from tests.saved import NOW
from tests.saved_estate import PINNED, Estate


@pytest.fixture
def ask(run, tmp_path):
    estate = Estate("small", "large")
    estate.deploy("base", 2100, 0)
    estate.deploy("=cmd", 100, 1, marks=PINNED, namespace="@sum")
    (tmp_path / "saved.json").write_text(json.dumps(estate.documents()))

    def asking(*words, prices=None):
        (tmp_path / "prices").write_bytes(prices or b"")
        priced = () if prices is None else ("--prices", tmp_path / "prices")
        return run("savings", "--from", tmp_path / "saved.json", "--now", NOW.isoformat(), *priced, *words)

    return asking


@pytest.mark.parametrize(
    "prices",
    [b"small: 0.1\nlarge: 0.25\n", b'{"small": "0.1", "Large": "$0.25"}', "small: .1\r\nlarge: .25".encode("utf-16")],
)
def test_prices_as_people_save_them(ask, prices):
    found = json.loads(ask("--json", prices=prices)[1])
    assert (found["currency"], found["monthly_cost"], found["monthly_saving"]) == ("USD", 255.5, 182.5)
    assert {"subject", "codes", "summary", "fixes", "frees", "monthly_saving"} <= found["steps"][0].keys()


@pytest.mark.parametrize("prices", [b"", b"small: -1", b"small: cheap", b"small: .nan", b"[1]"])
def test_wrong_prices_are_refused(ask, prices):
    status, _, error = ask(prices=prices)
    assert (status, "prices" in error) == (2, True)


def test_without_prices_the_plan_is_in_cores_and_says_why(ask):
    text = ask()[1]
    assert ("4 cores" in text.splitlines()[0], "--prices" in text) == (True, True)


def test_a_saved_answer_keeps_its_cost(run, tmp_path):
    estate = Estate("small", "large")
    estate.deploy("base", 2100, 0)
    estate.deploy("cache", 100, 1, marks=PINNED)
    (tmp_path / "saved.json").write_text(json.dumps(estate.documents()))
    (tmp_path / "settings.yaml").write_text("clusters: [{name: prod, prices: {large: 0.25}}]")
    asked = "why", f"node/node-{estate.serving[1]}", "--json"
    files = "--from", tmp_path / "saved.json", "--now", NOW.isoformat(), "--config", tmp_path / "settings.yaml"
    saved = json.loads(run(*asked, *files, "--save", tmp_path / "bundle")[1])
    assert saved["monthly_cost"] == 182.5
    assert json.loads(run(*asked, "--from", tmp_path / "bundle")[1]) == saved


def test_in_csv_text_stays_text(ask):
    (row,) = csv.DictReader(io.StringIO(ask("--csv", prices=b"large: 1")[1]))
    assert (row["namespace"], row["monthly_saving"]) == ("'@sum", "730.0")


def test_list_prices_are_read_once_and_a_denial_is_told(aws):
    aws.page_size = 1
    offers = [Offer("m6i.large"), Offer("m6i.large", "us-east-1a"), Offer("g4dn.xlarge"), Offer("x9.none")]
    prices = Cluster(ClusterSettings(prices={"g4dn.xlarge": 0.3})).prices
    assert [prices(offers).hourly.get(each) for each in offers] == [0.096, 0.048, 0.3, None]
    calls = len(aws.calls)
    assert (prices(offers).gap, len(aws.calls)) == (None, calls)
    aws.allow_only([])
    assert Cluster(ClusterSettings()).prices(offers).gap.gap is Gap.DENIED

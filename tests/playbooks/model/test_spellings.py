import pytest
from hypothesis import given
from hypothesis import strategies as st

from playbooks.model.quantity import from_milli, to_milli
from playbooks.model.secrets import redact
from playbooks.model.selector import Selector


@pytest.mark.parametrize(
    ("text", "milli"),
    [
        ("250m", 250),
        ("0.5", 500),
        (".5", 500),
        ("1Ki", 1024000),
        ("1k", 10**6),
        ("1e3", 10**6),
        ("1n", 1),
        ("7499636n", 8),
        ("-1", -1000),
        ("1E", 2**63 - 1),
        ("1e9999", 2**63 - 1),
        ("9" * 60, 2**63 - 1),
    ],
)
def test_quantities_are_thousandths_rounded_up(text, milli):
    assert to_milli(text) == milli


@pytest.mark.parametrize("text", ["", "200MB", "1,5", "NaN", "Mi", "1e9999999"])
def test_what_is_no_quantity_is_refused(text):
    with pytest.raises(ValueError, match="not a quantity"):
        to_milli(text)


@given(st.integers(0, 2**62))
def test_a_written_quantity_reads_back_the_same(milli):
    assert to_milli(from_milli(milli)) == milli


@pytest.mark.parametrize(
    ("labels", "matches"),
    [
        ({"a": "1", "b": "y", "e": ""}, True),
        ({"a": "1", "b": "z", "e": ""}, False),
        ({"a": "1", "b": "x", "e": "", "d": "1"}, False),
        ({"a": "1", "b": "x"}, False),
    ],
)
def test_a_selector_means_the_same_after_being_written_out(labels, matches):
    selector = Selector.parse("a=1, b in (x, y),c!=2,!d,e")
    assert selector.matches(labels) == Selector.parse(str(selector)).matches(labels) == matches


@pytest.mark.parametrize(
    "text",
    [
        "redis://:hunter2@cache:6379",
        "postgres://app:hunt@er2/x@db/orders",
        "app:hunter2@tcp(db:3306)/orders",
        "host=db password=hunter2 user=app",
        'Get "https://api.example.com/q?api_key=hunter2&x=1"',
        '{"token": "hunter2"}',
        "Authorization: Bearer hunter2hunter2hunter2",
        "Endpoint=sb://bus/;SharedAccessKey=hunter2",
        "xoxb-1-hunter2",
    ],
)
def test_credentials_are_removed(text):
    assert "er2" not in redact(text)


@pytest.mark.parametrize(
    "text", ['secrets "token" not found', "Get http://prometheus:9090/api: refused", "failed to get token: timeout"]
)
def test_ordinary_errors_are_quoted_whole(text):
    assert redact(text) == text

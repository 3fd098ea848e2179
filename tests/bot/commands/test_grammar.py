import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.commands.grammar import Help, Scan, Why, parse
from bot.commands.targets import Target
from bot.errors import BadInput


@pytest.mark.parametrize(
    "text",
    [
        "deploy/checkout -n shop",
        "why  -n shop Deployment/Checkout",
        "`deployments.apps/checkout` --namespace=shop",
        "“deploy/checkout”\u00a0—namespace shop",
        "deploy checkout -n=shop",
        "deploy/shop/checkout",
    ],
)
def test_a_question_as_people_type_it(text):
    assert parse(text) == Why(Target("checkout", "Deployment", "shop"), None)


def test_the_other_commands():
    assert [parse(text) for text in ("", "HELP", "scan --cluster prod")] == [Help(), Help(), Scan("", "prod")]
    assert parse("why scan") == Why(Target("scan"), None)
    assert parse("<http://api.example.com|api.example.com>") == Why(Target("api.example.com"), None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("checkout --from /etc/passwd", "only in the terminal"),
        ("checkout -n", "needs a value"),
        ("checkout -n ../x", "not a namespace"),
        ("checkout 'shop", "unclosed quote"),
        ("why is it stuck", "not a target"),
        ("x" * 1001, "longer than 1000"),
    ],
)
def test_a_wrong_command_names_its_fault(text, expected):
    with pytest.raises(BadInput, match=expected):
        parse(text)


@given(st.lists(st.sampled_from(["why", "scan", "-n", "hpa/", "/", "=", "'", " ", "a", "..", "<", "&amp;", "\n"])))
def test_only_plain_names_get_through(pieces):
    try:
        asked = parse("".join(pieces))
    except BadInput as complaint:
        assert "\n" not in str(complaint)
    else:
        assert not isinstance(asked, Why) or asked.target.name.replace("-", "").replace(".", "").isalnum()

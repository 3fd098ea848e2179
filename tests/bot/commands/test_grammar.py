import re
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.commands import asked as a
from bot.commands.asked import THIS, Help, Home, Scan, Why
from bot.commands.grammar import parse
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
        "deploy/checkout namespace=shop",
        "deploy/checkout NS = Shop",
        "*deploy/checkout* –namespace shop",
        "\ufeff deploy/check\u200bout\n-N\u2003shop ",
        "/scalewhy deploy/checkout -n ‘shop’",
        "why isn’t deploy/checkout shrinking -n shop?",
    ],
)
def test_a_question_as_people_type_it(text):
    assert parse(text) == Why(Target("checkout", "Deployment", "shop"), None)


def test_the_other_commands():
    assert [parse(text) for text in ("", "HELP", "scan --cluster prod")] == [Home("", None), Help(), Scan("", "prod")]
    assert parse("why scan") == Why(Target("scan"), None)
    assert parse("<http://api.example.com|api.example.com>") == Why(Target("api.example.com"), None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("checkout --from /etc/passwd", "only in the terminal"),
        ("checkout -n", "needs a value"),
        ("checkout -n ../x", "not a namespace"),
        ("checkout 'shop", "unclosed quote"),
        ("why", "Name a target"),
        ("watch checkout &amp; cart", "'checkout & cart' is not a target"),
        ("wacth checkout", "Did you mean watch"),
        ("checkout --namspace shop", "Did you mean --namespace"),
        ("checkout -nshop", "Did you mean -n shop"),
        ("watch checkout 3d", "1m to 24h"),
        ("watch checkout 2", "1m to 24h"),
        ("what-if checkout", "memory=90"),
        ("digest subscibe", "Did you mean digest subscribe"),
        ("digest subscribe 61 9 * * *", "bad minute"),
        ("digest subscribe 0 9 30 2 *", "not a schedule"),
        ("digest subscribe daily Europe/Berln", "such as Europe/Berlin"),
        ("digest subscribe sometimes", "Say it as in"),
        ("digest now -l a=(b", "not a label selector"),
        ("x" * 1001, "longer than 1000"),
    ],
)
def test_a_wrong_command_names_its_fault(text, expected):
    with pytest.raises(BadInput, match=expected):
        parse(text)


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("<http://ip-10-0-1-2.ec2.internal|ip-10-0-1-2.ec2.internal>", Target("ip-10-0-1-2.ec2.internal")),
        ("node/<http://ip-10-0-1-2.ec2.internal>", Target("ip-10-0-1-2.ec2.internal", "Node")),
        ("<aws:///us-east-1a/i-0123456789abcdef0>", Target("i-0123456789abcdef0", "Instance")),
        ("arn:aws:ec2:us-east-1:111122223333:instance/i-0123456789abcdef0", Target("i-0123456789abcdef0", "Instance")),
        (
            "`arn:aws:autoscaling:us-east-1:1:autoScalingGroup:ab-1:autoScalingGroupName/R&amp;D`",
            Target("R&D", "AutoScalingGroup"),
        ),
        ("arn:aws:eks:us-east-1:1:nodegroup/prod/gpu/ab-1", Target("prod/gpu", "EksNodeGroup")),
    ],
)
def test_pasted_names(text, target):
    assert parse(text) == Why(target, None)


WEB, HOUR, WEEK = Target("web"), timedelta(hours=1), timedelta(days=7)


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("What if web memory = 90, min=1?", a.WhatIf(WEB, None, ("memory=90", "min=1"))),
        ("watch web", a.StartWatch(WEB, None, HOUR)),
        ("Watch web for 2 hours cluster=prod", a.StartWatch(WEB, "prod", 2 * HOUR)),
        ("mute web HPA.rounding 2w", a.SetMute(WEB, None, "hpa.rounding", 2 * WEEK)),
        ("mute node ip-1.internal", a.SetMute(Target("ip-1.internal", "Node"), None, "", WEEK)),
        ("mute api.example", a.SetMute(Target("api.example"), None, "", WEEK)),
        ("label node/a cluster=blue", a.Label(Target("a", "Node"), None, "cluster", "blue")),
        ("mute web 7d it's black friday", a.SetMute(WEB, None, "", WEEK, "it's black friday")),
        ("mute web for 1 week hpa.load: sale --cluster a", a.SetMute(WEB, "a", "hpa.load", WEEK, "sale")),
        ("mute web because of the sale", a.SetMute(WEB, None, "", WEEK, "of the sale")),
        ("use prod/shop", a.Use("", "shop", "prod")),
        ("scan -A", Scan("", None, is_anywhere=True)),
        ("watch", Why(Target("watch"), None)),
        ("web help", Help()),
        ("why is web stuck in shop?", Why(Target("web", namespace="shop"), None)),
        ("web.", Why(WEB, None)),
        ("mute web FOR a week hpa.load", a.SetMute(WEB, None, "hpa.load", WEEK)),
        ("digest subscribe mon, wed and fri 9:00", a.Subscribe("", None, "", "0 9 * * MON,WED,FRI", "")),
        ("digest subscribe mon-fri 9am -l a=b -l c=d", a.Subscribe("", None, "a=b,c=d", "0 9 * * MON-FRI", "")),
        ("digest stop all -n shop", a.StopDigest("all", "shop", None, "")),
        ("digest subscribe", a.Subscribe("", None, "", "0 9 * * MON-FRI", "")),
        ("digest subscribe daily at 5:30pm asia/tokyo", a.Subscribe("", None, "", "30 17 * * *", "Asia/Tokyo")),
        (
            "digest subscribe “*/30 9-17 * * mon” -n shop -l team=a",
            a.Subscribe("shop", None, "team=a", "*/30 9-17 * * MON", ""),
        ),
    ],
)
def test_commands(text, command):
    assert parse(text) == command


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("", Why(THIS, None)),
        ("Again?", Why(THIS, None)),
        ("why is this stuck?", Why(THIS, None)),
        ("show me the pods", Why(THIS, None, "pods")),
        ("what about nodes?", Why(THIS, None, "nodes")),
        ("details", Why(THIS, None, "details")),
        ("and what if memory=90", a.WhatIf(THIS, None, ("memory=90",))),
        ("watch it for 2h", a.StartWatch(THIS, None, 2 * HOUR)),
        ("mute hpa.rounding 7d", a.SetMute(THIS, None, "hpa.rounding", WEEK)),
        ("why web", Why(WEB, None)),
        ("nodes, please", Why(THIS, None, "nodes")),
        ("which pods?", Why(THIS, None, "pods")),
        ("why is this pod still pending", Why(THIS, None)),
        ("stop watching", a.StopWatch(THIS, None)),
        ("mutes", a.ListMutes("", None)),
        ("grace 900 -n other", a.Grace(Target("", namespace="other"), None, 900)),
    ],
)
def test_in_a_thread_no_name_is_needed(text, command):
    assert parse(text, is_mention=True) == command


PIECES = [
    "watch ",
    "mute ",
    "use ",
    "digest ",
    "subscribe ",
    "what if ",
    "label ",
    "grace ",
    "9",
    "h",
    "*",
    "—",
    "“",
    "-l ",
]


@given(
    st.lists(st.sampled_from(["why", "scan", "-n", "hpa/", "/", "=", "'", " ", "a", "..", "<", "&amp;", "\n", *PIECES]))
)
def test_only_plain_names_get_through(pieces):
    try:
        asked = parse("".join(pieces))
    except BadInput as complaint:
        assert "\n" not in str(complaint)
    else:
        assert not isinstance(asked, Why) or re.fullmatch(r"[a-z0-9.-]*", asked.target.name)

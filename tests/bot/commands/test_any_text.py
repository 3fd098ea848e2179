"""Whatever is typed, the result is a command or a complaint."""

import random
from contextlib import suppress

from bot.commands.grammar import USAGE, parse
from bot.commands.targets import parse_target
from bot.errors import BadInput

ROUNDS = 1500
STARTS = [*USAGE, *["digest subscribe"] * 4, "digest stop", "digest now", "why", "break-glass", "what if", ""]
WORDS = [
    *" ".join(USAGE.values()).split(),
    *("-n", "-l", "-A", "--cron", "--tz", "--cluster", "=", "''", '" "', "'", "\\", "/", ",", ".", "*", "-", "--"),
    *(
        "0",
        "99",
        "*/0",
        "5-1",
        "1#9",
        "L",
        "1.2.3h",
        "9999999d",
        "9" * 400,
        "\u00b2",
        "\u0663",
        "\u0130",
        "\0",
        "\ud800",
    ),
    *(
        "for",
        "a",
        "hours",
        "in",
        "at",
        "mon-fri",
        "12pm",
        "25:61",
        "utc",
        "Europe/Berlin",
        "Europe/",
        "aa/" + "b" * 300,
    ),
    *(
        "&#0;",
        "&#x110000;",
        "<http://a|b>",
        "<@U1>",
        "a=b",
        "a in (",
        "this",
        "asg/",
        "hpa/a/b",
        "* * * *",
        "0 9 31 2 *",
    ),
]


def parse_every_way(text):
    for is_mention in (False, True):
        with suppress(BadInput):
            parse(text, is_mention=is_mention)
    with suppress(BadInput):
        parse_target(text.split(" "), None)


def test_any_text_is_understood_or_refused():
    draw = random.Random(1)
    for _ in range(ROUNDS):
        points = (draw.randrange(draw.choice([128, 128, 0x3000, 0x110000])) for _ in range(draw.randint(0, 12)))
        parse_every_way(f"{draw.choice(STARTS)} {''.join(map(chr, points))}")


def test_any_jumble_of_words_is_understood_or_refused():
    draw = random.Random(1)
    for _ in range(ROUNDS):
        words = draw.choices(WORDS, k=draw.randint(0, 5))
        parse_every_way(draw.choice(STARTS) + " " + "".join(word + draw.choice([" ", " ", " ", ""]) for word in words))

"""The messages that docs/walk-through.md quotes are those that the real bot posts, in that order."""

import html
import re
from pathlib import Path

from tests.lab.bot_process import APPROVER, ASKER, Bot
from tests.lab.incidents import settle, three_replicas_for_days
from tests.lab.processes import wait_for

PAGE = Path(__file__).parents[2] / "docs" / "walk-through.md"
NAMES = {ASKER: "asker", APPROVER: "approver"}


def as_read(message):
    """The words of a message without Slack's markup, and its buttons in brackets."""
    parts = []
    for block in message.blocks:
        for each in block.get("elements", [block]):
            text = each["text"] if isinstance(each["text"], str) else each["text"]["text"]
            parts.append(f"[{text}]" if each["type"] == "button" else text)
    text = re.sub(r"<@(\w+)>", lambda mention: f"@{NAMES[mention[1]]}", "\n".join(parts))
    text = re.sub(r"<!date[^|]*\|([^>]*)>", r"\1", text)
    return html.unescape(re.sub(r":[a-z_]+: |[*`]", "", text))


def comparable(text):
    """Without times of day, the plan's id and the page's line breaks."""
    text = re.sub(r"(\d{4}-\d\d-\d\d )?\d\d:\d\d(:\d\d)?", "TIME", " ".join(text.split()))
    return re.sub(r"\[[0-9a-f]{6}\]", "[PLAN]", text)


def test_the_page_quotes_what_the_bot_posts(plane, slack, redis_server, bot_kubeconfig, tmp_path):
    def say(text):
        return slack.next_message(lambda: slack.slash(text, ASKER))

    def press(message, label, user):
        return slack.next_message(lambda: slack.click(message, label, user))

    def answer_once_measured(pods):
        return wait_for(lambda: re.search(rf"{pods} pods . (61|14)% now", (reply := say("checkout")).content) and reply)

    with plane.namespace("shop") as namespace, Bot(tmp_path, slack, bot_kubeconfig, redis_server.url):
        deployment, _ = three_replicas_for_days(plane, namespace)
        answer = answer_once_measured(3)
        card = press(answer, "Scale on cpu only", ASKER)
        posted = [as_read(answer), as_read(card)]  # now, since the bot goes on to edit the card

        refusal = press(card, "Approve", ASKER)
        assert plane.writes_by_scalewhy(namespace) == []
        applied = press(card, "Approve", APPROVER)
        verified = slack.message_with("verified")
        assert plane.writes_by_scalewhy(namespace) == [("patch", "horizontalpodautoscalers", 200)]

        settle(plane, deployment)
        afterwards, audit = answer_once_measured(2), say("audit")
        posted += map(as_read, (refusal, applied, verified, afterwards, audit))

    quoted = re.findall(r"```text\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    assert list(map(comparable, quoted)) == list(map(comparable, posted)), "\n\n".join(posted)
    assert [each.thread_ts for each in (card, applied, verified)] == [answer.ts] * 3
    assert [each.only_for for each in (answer, refusal, audit)] == [None, ASKER, ASKER]

"""What Slack refuses in a message, and what it would take for more than text."""

import json
import re
from collections import Counter

_OUR_MARKUP = re.compile(r"<(@[UW]\w+|!subteam\^S\w+|!date\^\d+\^[^<>]+|http://127\.0\.0\.1:[\w./-]+/\d+)>")


def faults(text, blocks, *, is_update=False):
    blocks = blocks or []
    found = [fault for block in blocks for fault in _block_faults(block)]
    if not text and not blocks:
        found.append("no text")
    if len(text or "") > (4000 if is_update else 40000):
        found.append("text too long")
    if len(blocks) > 50 or sum(len(each["text"]) for each in text_objects(blocks)) > 12000:
        found.append("blocks too long")
    return found


def unescaped(text, blocks):
    """Markup that isn't one of the bot's own mentions, dates or pull requests, or that Slack would link by itself."""
    objects = list(text_objects(blocks or []))
    texts = [text or "", *(each["text"] for each in objects)]
    loose = [each for each in texts if re.search(r"[<>]|&(?!amp;|lt;|gt;)", _OUR_MARKUP.sub("", each))]
    return loose + [json.dumps(each) for each in objects if each["type"] == "mrkdwn" and not each.get("verbatim")]


def text_objects(value):
    if isinstance(value, dict) and value.get("type") in ("mrkdwn", "plain_text"):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from text_objects(item)


def parts(block):
    return [*block.get("elements", []), *filter(None, [block.get("accessory")])]


def option_faults(options):
    found = ["too many options"] if len(options) > 100 else []
    return found + [
        f"invalid option {each}" for each in options if len(each["text"]["text"]) > 75 or len(each["value"]) > 150
    ]


def _block_faults(block):
    kind, elements = block.get("type"), block.get("elements", [])
    if kind not in ("section", "context", "actions", "divider"):
        yield f"unknown block {kind}"
    if any(not 1 <= len(each["text"]) <= 3000 for each in text_objects(block)):
        yield f"{kind}: text empty or too long"
    if kind in ("context", "actions") and not 1 <= len(elements) <= (10 if kind == "context" else 25):
        yield f"{kind}: {len(elements)} elements"
    buttons = [each for each in parts(block) if each["type"] == "button"]
    for button in buttons:
        is_plain = button["text"]["type"] == "plain_text"
        if (
            not is_plain
            or len(button["text"]["text"]) > 75
            or len(button["value"]) > 2000
            or len(button["action_id"]) > 255
        ):
            yield f"invalid button {button['action_id']}"
    yield from (f"repeated {name}" for name, n in Counter(each["action_id"] for each in buttons).items() if n > 1)

"""Block Kit pieces in which text stays text and within Slack's limits."""

import html
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

Block = dict[str, Any]
SECTION_LIMIT = 2900
ROOM = 11_600  # characters of blocks
MOST_BLOCKS = 45


@dataclass(frozen=True)
class Message:
    text: str  # for notifications; already escaped
    blocks: list[Block]


def escape(text: str, limit: int = SECTION_LIMIT) -> str:
    """Slack has no escape for its formatting marks, so look-alikes stand in."""
    unmarked = " ".join(text.split()).replace("*", "\u2217").replace("~", "\u223c")
    return _clip(_escape_code([unmarked]), limit)


def code(lines: Iterable[str], limit: int = SECTION_LIMIT) -> str:
    return f"```{_clip(_escape_code(lines), limit - 6)}```"


def whole_code(lines: Iterable[str]) -> Iterator[Block]:
    """As many sections as it takes to leave nothing out."""
    rest = _escape_code(lines)
    while rest:
        end = len(rest) if len(rest) <= SECTION_LIMIT else rest.rfind("\n", 1, SECTION_LIMIT)
        chunk = rest[:end] if end > 0 else _cut(rest, SECTION_LIMIT)
        yield section(f"```{chunk}```")
        rest = rest[len(chunk) :].removeprefix("\n")


def size_of(blocks: list[Block]) -> int:
    return len(json.dumps(blocks, ensure_ascii=False))


def words_in(value: object) -> int:
    """Of blocks, with their buttons' labels."""
    if isinstance(value, dict):
        return len(value["text"].split()) if isinstance(value.get("text"), str) else words_in(list(value.values()))
    return sum(map(words_in, value)) if isinstance(value, list) else 0


def within_room(blocks: list[Block], last: Block) -> list[Block]:
    """Drops from the end until it fits, and says so."""
    kept = blocks[:MOST_BLOCKS]
    while size_of([*kept, last]) > ROOM - 300:
        kept.pop()
    cut = [context("The rest doesn't fit. `scalewhy why` in a terminal has all.")] if blocks[len(kept) :] else []
    return [*kept, *cut, last]


def section(mrkdwn: str, accessory: Block | None = None) -> Block:
    return {"type": "section", "text": _mrkdwn(mrkdwn)} | ({"accessory": accessory} if accessory else {})


def context(*mrkdwn: str) -> Block:
    return {"type": "context", "elements": [_mrkdwn(each) for each in mrkdwn if each]}


def actions(*buttons: Block) -> Block:
    return {"type": "actions", "elements": list(buttons)}


def button(label: str, action_id: str, value: str, style: str | None = None) -> Block:
    told = {"type": "button", "text": plain_text(label, 75), "action_id": action_id, "value": value}
    return told | ({"style": style} if style else {})


def plain_text(text: str, limit: int) -> Block:
    return {"type": "plain_text", "text": escape(text, limit), "emoji": False}


def mention(slack_id: str) -> str:
    return f"<!subteam^{slack_id}>" if slack_id.startswith("S") else f"<@{slack_id}>"


def local_time(time: datetime) -> str:
    return f"<!date^{int(time.timestamp())}^{{time}}|{time:%H:%M} UTC>"


def local_date(time: datetime) -> str:
    return f"<!date^{int(time.timestamp())}^{{date_short}} {{time}}|{time:%Y-%m-%d %H:%M} UTC>"


def line(text: str) -> Message:
    return Message(escape(text), [section(escape(text))])


def _mrkdwn(text: str) -> Block:
    # Without verbatim, Slack turns a bare @here or URL into the real thing.
    return {"type": "mrkdwn", "text": text, "verbatim": True}


def _escape_code(lines: Iterable[str]) -> str:
    return html.escape("\n".join(lines).replace("`", "ʼ"), quote=False)


def _clip(escaped: str, limit: int) -> str:
    return escaped if len(escaped) <= limit else _cut(escaped, limit - 1) + "…"


def _cut(escaped: str, limit: int) -> str:
    """Never through an entity."""
    kept = escaped[:limit]
    return kept[: kept.rfind("&")] if kept.rfind("&") > kept.rfind(";") else kept

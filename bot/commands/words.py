"""From text as Slack and keyboards leave it to words and options."""

import html
import re
import shlex
from dataclasses import dataclass
from datetime import timedelta
from difflib import get_close_matches

from bot.errors import BadInput
from playbooks.model.durations import parse_duration

LONGEST_COMMAND = 1000
_AS_MEANT = str.maketrans(
    dict.fromkeys("“”„«»", '"')
    | dict.fromkeys("‘’", "'")
    | dict.fromkeys("–‐‑−", "-")  # noqa: RUF001
    | dict.fromkeys("`\u200b\u200c\u200d\u2060\ufeff\u00ad", "")
    | {"—": "--"}
    | {"\u2217": "*", "\u223c": "~"}  # our own messages show these look-alikes, and people paste them back
)
_LINK = re.compile(r"<([a-z][a-z0-9+.-]*:[^|<>\s]*)(?:\|([^<>]*))?>")
_EMPHASIS = re.compile(r"(?<!\S)([*_])([\w/.-]*[a-z0-9])\1(?!\S)", re.IGNORECASE)
_OPTIONS = {
    **dict.fromkeys(("n", "ns", "namespace"), "namespace"),
    **dict.fromkeys(("l", "label", "labels", "selector"), "labels"),
    **dict.fromkeys(("tz", "timezone"), "timezone"),
    "cluster": "cluster",
    "cron": "cron",
    "since": "since",
    "until": "until",
}
_TERMINAL_ONLY = ("from", "now", "json", "fail-on", "context", "save", "prometheus")
_UNITS = {"s": "s|secs?|seconds?", "m": "m|mins?|minutes?", "h": "h|hrs?|hours?", "d": "d|days?", "w": "w|weeks?"}


@dataclass(frozen=True)
class Typed:
    words: list[str]
    options: dict[str, str]
    is_anywhere: bool


def plain(text: str) -> str:
    """Links are unwrapped before entities are decoded, so that a typed < stays one."""
    unlinked = _LINK.sub(lambda link: link[2] or re.sub("^https?://", "", link[1]), text)
    return html.unescape(unlinked).translate(_AS_MEANT)


def split(text: str) -> Typed:
    text = re.sub(
        r"(?<=\w)'(?=(?:[stmd]|re|ve|ll)\b)",
        "",
        _EMPHASIS.sub(r"\2", " ".join(plain(text).split())),
        flags=re.IGNORECASE,
    )
    try:
        remaining = shlex.split(re.sub(r" ?= ?(?=[^\s-])", "=", text) if " =" in text else text)
    except ValueError:
        raise BadInput("That command has an unclosed quote or ends in a backslash.") from None
    words: list[str] = []
    options: dict[str, str] = {}
    is_anywhere = False
    while remaining:
        word = remaining.pop(0)
        flag, equals, value = word.partition("=")
        name, is_flag = flag.lstrip("-").lower(), word.startswith("-")
        # In `label node/a cluster=blue`, the first pair is the label.
        is_the_label = [each.lower() for each in words[:1]] == ["label"] and not any(
            "=" in e for e in words + remaining
        )
        if name in _OPTIONS and (is_flag or (equals and not is_the_label)):
            if not (value := value or (remaining.pop(0) if remaining else "")):
                raise BadInput(f"{flag} needs a value.")
            key = _OPTIONS[name]
            if key != "labels" and options.get(key, value).lower() != value.lower():
                raise BadInput(f"Give one {key}, not two.")
            options[key] = f"{options[key]},{value}" if key == "labels" and key in options else value
        elif is_flag and name in ("a", "all-namespaces"):
            is_anywhere = True
        elif is_flag and name not in ("h", "help"):
            raise BadInput(_wrong_option(flag, name))
        else:
            words.append("help" if is_flag else word)
    return Typed(words, options, is_anywhere)


def take_duration(words: list[str]) -> timedelta | None:
    """Removes a closing "2h", "for 2 hours" or "1w" from the words."""
    for count in (2, 1):
        text = "".join("1" if word.lower() in ("a", "an") else word for word in words[-count:]).lower()
        for unit, spellings in _UNITS.items():
            text = re.sub(rf"(?<=\d)(?:{spellings})(?![a-z])", unit, text)
        text = re.sub(r"^(\d{1,4})w$", lambda weeks: f"{7 * int(weeks[1])}d", text)
        if len(words) >= count and (count == 1 or words[-1].isalpha()) and re.fullmatch(r"([\d.]+[smhd])+", text):
            try:
                duration = parse_duration(text)
            except ValueError:
                return None
            del words[-count - ("".join(words[-count - 1 : -count]).lower() == "for") :]
            return duration
    return None


def _wrong_option(flag: str, name: str) -> str:
    if name in _TERMINAL_ONLY:
        return f"{flag} works only in the terminal."
    if near := get_close_matches(name, ["namespace", "cluster", "selector", "timezone"], 1):
        return f"Unknown option {flag[:40]}. Did you mean --{near[0]}?"
    hint = (
        f"Did you mean -n {flag[2:40]}?"
        if flag.startswith("-n")
        else "The options are -n NAMESPACE and --cluster NAME."
    )
    return f"Unknown option {flag[:40]}. {hint}"

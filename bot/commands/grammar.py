"""The words after /scalewhy: the terminal's, without --from and --now."""

import html
import re
import shlex
from dataclasses import dataclass

from bot.commands.targets import Target, check_namespace, parse_target
from bot.errors import BadInput
from playbooks.model import kinds

LONGEST_COMMAND = 1000
_AS_MEANT = str.maketrans({"“": '"', "”": '"', "‘": "'", "’": "'", "—": "--", "–": "-", "`": "", "\u200b": ""})
_OPTIONS = {"-n": "namespace", "--n": "namespace", "--namespace": "namespace", "--cluster": "cluster"}


@dataclass(frozen=True)
class Help:
    pass


@dataclass(frozen=True)
class Why:
    target: Target
    cluster: str | None


@dataclass(frozen=True)
class Scan:
    namespace: str
    cluster: str | None


@dataclass(frozen=True)
class ShowConsole:
    instance_id: str
    cluster: str | None


def parse(text: str) -> Help | Why | Scan | ShowConsole:
    if len(text) > LONGEST_COMMAND:
        raise BadInput(f"That command is longer than {LONGEST_COMMAND} characters.")
    unlinked = re.sub(r"<https?://[^|>]*\|([^>]*)>", r"\1", text)
    try:
        typed = shlex.split(" ".join(html.unescape(unlinked).translate(_AS_MEANT).split()))
    except ValueError:
        raise BadInput("That command has an unclosed quote or ends in a backslash.") from None
    if not typed or typed[0].lower() in ("help", "--help", "-h"):
        return Help()
    words, options = _split_options(typed)
    verb = words[0].lower() if words else ""
    if verb == "scan" and len(words) == 1:
        return Scan(check_namespace(options.get("namespace")), options.get("cluster"))
    if verb == "console" and len(words) == 2:
        if (target := parse_target(words[1:], None)).kind != kinds.INSTANCE:
            raise BadInput("Name an instance, as in /scalewhy console i-0123456789abcdef0.")
        return ShowConsole(target.name, options.get("cluster"))
    words = words[1:] if verb == "why" else words
    if not words:
        raise BadInput("Name a target, as in /scalewhy checkout -n shop.")
    return Why(parse_target(words, options.get("namespace")), options.get("cluster"))


def _split_options(typed: list[str]) -> tuple[list[str], dict[str, str]]:
    words, options = [], {}
    remaining = iter(typed)
    for word in remaining:
        flag, _, value = word.partition("=")
        if flag.lower() in _OPTIONS:
            if not (value := value or next(remaining, "")):
                raise BadInput(f"{flag} needs a value.")
            options[_OPTIONS[flag.lower()]] = value
        elif flag in ("--from", "--now", "--json", "--fail-on", "--context"):
            raise BadInput(f"{flag} works only in the terminal.")
        elif word.startswith("-"):
            raise BadInput(f"Unknown option {flag[:40]}. The options are -n NAMESPACE and --cluster NAME.")
        else:
            words.append(word)
    return words, options

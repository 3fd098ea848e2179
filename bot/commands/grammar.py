"""The words after /scalewhy: the terminal's, without --from and --now."""

import html
import re
import shlex
from dataclasses import dataclass

from bot.commands.targets import Target, check_namespace, parse_target
from bot.errors import BadInput
from playbooks.model import kinds
from playbooks.model.durations import parse_duration
from playbooks.model.secrets import redact

LONGEST_COMMAND = 1000
_AS_MEANT = str.maketrans({"“": '"', "”": '"', "‘": "'", "’": "'", "—": "--", "–": "-", "`": "", "\u200b": ""})
LONGEST_GRACE = 7 * 86400
_USAGE = {"label": "label node/NAME key=value", "grace": "grace TARGET 900", "abandon": "abandon INSTANCE"}
_BREAK_GLASS = re.compile(r"break-glass (\S+:\S+) ?(.*)", re.IGNORECASE)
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


@dataclass(frozen=True)
class ShowAudit:
    namespace: str
    cluster: str | None


@dataclass(frozen=True)
class BreakGlass:
    plan_id: str
    reason: str


@dataclass(frozen=True)
class Label:
    target: Target
    key: str
    value: str
    cluster: str | None


@dataclass(frozen=True)
class Grace:
    target: Target
    seconds: int
    cluster: str | None


@dataclass(frozen=True)
class Abandon:
    target: Target
    cluster: str | None


def parse(text: str) -> Help | Why | Scan | ShowConsole | ShowAudit | BreakGlass | Label | Grace | Abandon:
    if len(text) > LONGEST_COMMAND:
        raise BadInput(f"That command is longer than {LONGEST_COMMAND} characters.")
    unlinked = re.sub(r"<https?://[^|>]*\|([^>]*)>", r"\1", text)
    # A reason is prose, in which an apostrophe quotes nothing.
    if found := _BREAK_GLASS.fullmatch(" ".join(html.unescape(unlinked).replace("`", "").split())):
        if not found[2] or found[2] == "YOUR REASON":
            raise BadInput("Give a reason, as in /scalewhy break-glass PLAN nobody else is on call.")
        return BreakGlass(found[1], redact(found[2]))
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
    if verb == "audit" and len(words) == 1:
        return ShowAudit(check_namespace(options.get("namespace")), options.get("cluster"))
    if verb == "console" and len(words) == 2:
        if (target := parse_target(words[1:], None)).kind != kinds.INSTANCE:
            raise BadInput("Name an instance, as in /scalewhy console i-0123456789abcdef0.")
        return ShowConsole(target.name, options.get("cluster"))
    if verb in _USAGE and len(words) > 1:  # alone, it may be a workload's name
        return _change(verb, words[1:], options)
    words = words[1:] if verb == "why" else words
    if not words:
        raise BadInput("Name a target, as in /scalewhy checkout -n shop.")
    return Why(parse_target(words, options.get("namespace")), options.get("cluster"))


def _change(verb: str, words: list[str], options: dict[str, str]) -> Label | Grace | Abandon:
    namespace, cluster = options.get("namespace"), options.get("cluster")
    if verb == "abandon":
        return Abandon(parse_target(words, namespace), cluster)
    *named, last = words
    key, equals, value = last.partition("=")
    if not named or (verb == "label" and (not equals or any("=" in each for each in named))):
        raise BadInput(f"Say it as in /scalewhy {_USAGE[verb]}.")
    if verb == "label":
        return Label(parse_target(named, namespace), key, value, cluster)
    try:
        seconds = parse_duration(f"{last}s" if last.isdecimal() else last.lower()).total_seconds()
    except ValueError:
        raise BadInput(f"{last[:40]!r} is not a time. Say it as in /scalewhy {_USAGE[verb]}, or 15m.") from None
    if seconds > LONGEST_GRACE or seconds % 1:
        raise BadInput("A grace period is a whole number of seconds, and at most 7 days.")
    return Grace(parse_target(named, namespace), int(seconds), cluster)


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

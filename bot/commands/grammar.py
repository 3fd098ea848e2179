"""The words after /scalewhy or a mention. Where they name no target, it is THIS."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from difflib import get_close_matches

from bot.commands import asked
from bot.commands.asked import THIS, Command
from bot.commands.console_links import without_console_links
from bot.commands.digest_grammar import parse_digest
from bot.commands.spans import take_span
from bot.commands.targets import Target, check_labels, check_namespace, is_kind, parse_target
from bot.commands.words import LONGEST_COMMAND, Typed, plain, split, take_duration
from bot.errors import BadInput, BadUsage
from playbooks import wording
from playbooks.api import FINDING_CODES
from playbooks.model import kinds
from playbooks.model.secrets import redact

LONGEST_GRACE = timedelta(days=7)
USUAL_WATCH, LONGEST_WATCH = timedelta(hours=1), timedelta(days=1)
USUAL_MUTE, LONGEST_MUTE = timedelta(days=7), timedelta(days=90)
USAGE = {
    "scan": "scan -n shop",
    "savings": "savings -n shop",
    "details": "details checkout",
    "bundle": "bundle checkout",
    "what-if": "what-if checkout memory=90",
    "history": "history checkout last night",
    "watch": "watch checkout 2h",
    "unwatch": "unwatch checkout",
    "mute": "mute checkout hpa.rounding 7d",
    "unmute": "unmute checkout",
    "digest": "digest subscribe weekdays 09:00",
    "use": "use prod -n shop",
    "label": "label node/NAME key=value",
    "grace": "grace TARGET 900",
    "abandon": "abandon INSTANCE",
    "drain": "drain node/NAME",
    "console": "console i-0123456789abcdef0",
    "audit": "audit",
    "help": "help",
}
_OF_THE_PAST = ("since", "until")
_FURTHER_OPTIONS = {
    "digest": ("labels", "timezone", "cron"),
    "savings": ("labels",),
    "history": _OF_THE_PAST,
    "what-if": _OF_THE_PAST,
}
_SYNONYMS = {"whatif": "what-if", "what_if": "what-if", "digests": "digest", "detail": "details"}
_PHRASES = (
    (r"^/scalewhy( |$)|^(please|can you|could you) |(?<=\w)[.?!]+$|[?!]+(?=$| -)", ""),
    (r",? (please|pls|thanks)$", ""),
    (r" (-{1,2}|[\u2013\u2014]|-(>|&gt;))(?= )", ""),
    (r"^([^'\u2018\u2019]*s)['\u2019]( [^'\u2019]*)$", r"\1\2"),  # the pods' cpu
    (r"^scan (everything|all( namespaces)?)$", "scan"),
    (r"^(details?) (on|of|for|about) ", r"\1 "),
    (r" for the next (hour|day|week)$", r" 1 \1"),
    (r"^(kubectl |k )?(describe|get) (?=\S+[ /]\S)| (-o|--output)[ =]?(yaml|json|wide)\b", ""),
    (r"^(and )?what if\b", "what-if"),
    (r"^stop watching\b", "unwatch"),
    (r"^(mute list|list mutes)\b", "mutes"),
    (r" in (?:namespace )?(?!(?:cluster|utc|here)$)([a-z0-9-]+)$", r" -n \1"),
    (r" in cluster (\S+)$", r" --cluster \1"),
)
_PHRASES_IN_THREADS = (
    (r"\b(this|that) (pod|node|hpa|deployment|group|asg|instance|one)\b( (still )?pending)?", "this"),
    (r"^stop$", "unwatch"),
    (r"^(try|look) again$", "again"),
)
_FOLLOW_UPS: dict[str, asked.View] = {"pods": "pods", "nodes": "nodes", "details": "details"}
_FOLLOW_UPS |= dict.fromkeys(("", "again", "recheck", "re-check", "now", "status", "why", "explain"), "answer")
_FILLERS = re.compile(
    "why|explain|is|isnt|are|arent|does|doesnt|wont|not|the|this|it|its|that|my|our|still|stuck|held|please|show|me|"
    "which|check|and|what|whats|about|shrink(ing)?|scal(e|ing)|down|in|holding|on|up|with|"
    "did|didnt|was|wasnt|were|happened|to|of|for|stay|flat"
)
_STATES = re.compile("stuck|pending|not|are|arent|wont|dont|still|keep")
_CODE = re.compile(r"[a-z][a-z-]*\.[a-z][a-z-]*", re.IGNORECASE)
_FAMILIES = {code.partition(".")[0] for code in FINDING_CODES}
_LENGTH = r"(?:for )?(?:\d[\d.]* ?|an? )(?:[mhdw]|mins?|minutes?|hrs?|hours?|days?|weeks?)"
_REASON = re.compile(rf"(mute(?: .*?)??(?: {_LENGTH}(?=[:,]? )|(?= because )))[:,]? (.+)", re.IGNORECASE)
_OPTION = re.compile(r"(?<!\S)(?:(?:-n|--namespace|--cluster)[ =]|(?:ns|namespace|cluster)=)\S+|(?<!\S)-A\b")
_BREAK_GLASS = re.compile(r"break-glass (\S+:\S+) ?(.*)", re.IGNORECASE)


def parse(text: str, *, is_mention: bool = False) -> Command:
    """After a slash, a verb that needs a target is a workload's name when it stands alone."""
    if len(text) > LONGEST_COMMAND:
        raise BadInput(f"That command is longer than {LONGEST_COMMAND} characters.")
    # A reason is prose, in which an apostrophe quotes nothing.
    if found := _BREAK_GLASS.fullmatch(" ".join(plain(text).split())):
        if not found[2] or found[2] == "YOUR REASON":
            raise BadUsage("Give a reason, as in", "break-glass PLAN nobody else is on call.")
        return asked.BreakGlass(found[1], redact(found[2]))
    text, reason = _without_reason(" ".join(without_console_links(text).split()))
    command = _command(split(_rephrased(text, is_mention)), text, is_mention)
    return replace(command, reason=reason) if isinstance(command, asked.SetMute) else command


def _without_reason(text: str) -> tuple[str, str]:
    """A mute's reason follows its length, and is prose. Options and a code may still come after the length."""
    if not (found := _REASON.fullmatch(plain(text))):
        return text, ""
    options = _OPTION.findall(found[2])
    first, _, rest = (prose := " ".join(_OPTION.sub("", found[2]).split())).partition(" ")
    code, prose = (first.rstrip(":,"), rest) if first.lower().rstrip(":,") in FINDING_CODES else ("", prose)
    return " ".join([found[1], code, *options]), redact(re.sub(r"^(because|[:,-]) ", "", prose).strip('"'))[:200]


def _command(typed: Typed, said: str, is_mention: bool) -> Command:
    words = typed.words
    verb = words[0].lower() if words else ""
    verb = _SYNONYMS.get(verb, verb)
    if typed.options.keys() & _OF_THE_PAST and verb not in USAGE:  # why didn't checkout shrink last night?
        verb, typed = "history", replace(typed, words=["history", *(words or ["this"])])
        words = typed.words
    if extra := typed.options.keys() - {"namespace", "cluster", *_FURTHER_OPTIONS.get(verb, ())}:
        takers = [each for each, options in _FURTHER_OPTIONS.items() if min(extra) in options]
        raise BadInput(f"Only {wording.names(takers)} take{'s' * (len(takers) == 1)} {min(extra)}.")
    command = _of_verb(verb, replace(typed, words=words[1:]), is_mention) or _question(words, typed, is_mention)
    if isinstance(command, asked.Why | asked.LookBack | asked.WhatIf) and not command.target.kind:
        command = replace(command, said=_OPTION.sub("", said).strip())
    if isinstance(command, asked.OfTarget | asked.OfNamespace):
        return replace(command, is_anywhere=typed.is_anywhere)
    return command


def _rephrased(text: str, is_mention: bool) -> str:
    text = _with_phrases(" ".join(text.split()), is_mention)
    first, _, rest = text.partition(" ")
    is_a_name = not (rest or is_mention) or (
        (is_kind(first) or first.lower() == "why") and " " not in rest and not is_mention
    )
    has_its_own_times = _SYNONYMS.get(first.lower(), first.lower()) in USAGE.keys() - {"history", "what-if"}
    if is_a_name or has_its_own_times:
        return text
    text, span = take_span(text)
    return _with_phrases(text, is_mention) + span if span else text


def _with_phrases(text: str, is_mention: bool) -> str:
    for pattern, words in (*_PHRASES, *(_PHRASES_IN_THREADS if is_mention else ())):
        text = re.sub(pattern, words, text, flags=re.IGNORECASE)
    return text


def mistyped_verb(word: str, lead: str = "") -> BadUsage | None:
    """For a first word that is no target, and may be a mistyped verb."""
    near = get_close_matches(word.lower(), USAGE, 1, cutoff=0.7)
    return BadUsage(f"{lead}Did you mean {near[0]}, as in", f"{USAGE[near[0]]}?") if near else None


def _of_verb(verb: str, typed: Typed, is_mention: bool) -> Command | None:
    words, namespace, cluster = (
        typed.words,
        check_namespace(typed.options.get("namespace")),
        typed.options.get("cluster"),
    )
    alone = {"scan": asked.Scan, "audit": asked.ShowAudit, "mutes": asked.ListMutes} | (
        {} if is_mention else {"": asked.Home, "mute": asked.ListMutes}
    )
    if verb == "help" and len(words) > 1:
        return None  # "help me with checkout"
    if verb == "help" or (words == ["help"] and verb != "why" and not is_kind(verb)):
        return asked.Help()
    if verb in alone and not words:
        return alone[verb](namespace, cluster)
    if verb == "savings" and len(words) <= (not namespace):
        return asked.PlanSavings(
            check_namespace(namespace or "".join(words)), cluster, check_labels(typed.options.get("labels", ""))
        )
    if verb == "scan" and len(words) == 1 and not namespace:
        return asked.Scan(check_namespace(words[0]), cluster)
    if verb == "digest":
        return parse_digest(typed)
    if verb == "use":
        first, *rest = [part for word in words for part in word.split("/")] or [""]
        if len(rest) > 1 or (rest and (namespace or cluster)):
            raise _say_it_so(verb)
        return asked.Use("", check_namespace(rest[0]), first) if rest else asked.Use(first, namespace, cluster)
    return _OF_TARGETS[verb](typed) if verb in _OF_TARGETS and (words or is_mention) else None


def _question(words: list[str], typed: Typed, is_mention: bool) -> asked.Why:
    cluster, is_named = typed.options.get("cluster"), len(words) == 2 and is_kind(words[0])
    if len(words) > 1 and is_kind(words[0]) and _is_plural(words[0]) and _STATES.fullmatch(words[1].lower()):
        return asked.Why(_target([], typed), cluster)  # nodes not scaling down
    if len(words) == 2 and words[0].lower() == "why" and not is_mention:
        words = words[1:]
    elif len(words) > 1 and not is_named:
        words = [word for word in words if not _FILLERS.fullmatch(word.lower().rstrip(","))]
    if is_mention and (view := _FOLLOW_UPS.get(" ".join(words).lower().rstrip("."))):
        return asked.Why(_target([], typed), cluster, view)
    if [word.lower() for word in typed.words] == ["why"]:
        raise BadUsage("Name a target, as in", "checkout -n shop.")
    is_terse = len(words) == len(typed.words) and 1 < len(words) <= 3 and not is_kind(words[0])
    if is_terse and (typo := mistyped_verb(words[0], f"{words[0][:40]!r} is not a command, or not like that. ")):
        raise typo
    return asked.Why(_loose_target(words, typed), cluster)


def _loose_target(words: list[str], typed: Typed) -> Target:
    """For a question, whose words may be a sentence. Names are then looked for in all that was said."""
    if len(typed.words) == 1 and re.search(r"[/:]", typed.words[0]):
        return _target(words, typed)
    with suppress(BadInput):
        if len(words) < 2 or not _is_plural(words[0]) or len(words) == len(typed.words):
            return _target(words, typed)
    return _target([], typed)


def _is_plural(word: str) -> bool:
    """ "Nodes leaving" is a sentence, and "nodes a" what one gives kubectl."""
    return word.lower() in ("no", "so") or (word.lower().endswith("s") and word.lower() != "sts")


def _target(words: list[str], typed: Typed) -> Target:
    is_this = not words or (len(words) == 1 and words[0].lower() in ("it", "this"))
    namespace = typed.options.get("namespace")
    return replace(THIS, namespace=check_namespace(namespace)) if is_this else parse_target(words, namespace)


def _what_if(typed: Typed) -> Command:
    words = [word.rstrip(",") for word in typed.words if word.lower() != "and"]
    if not (settings := tuple(word for word in words if "=" in word)):
        raise _say_it_so("what-if")
    return asked.WhatIf(
        _loose_target([w for w in words if "=" not in w], typed), typed.options.get("cluster"), settings, *_past(typed)
    )


def _history(typed: Typed) -> Command:
    words, (since, until) = list(typed.words), _past(typed)
    if not since and (age := take_duration(words)) is not None:
        since = f"{age.total_seconds() / 60:.0f}m"
    if len(words) > 1 and not is_kind(words[0]):
        words = [word for word in words if not _FILLERS.fullmatch(word.lower().rstrip(","))]
    return asked.LookBack(_loose_target(words, typed), typed.options.get("cluster"), since, until)


def _past(typed: Typed) -> tuple[str, str]:
    return typed.options.get("since", ""), typed.options.get("until", "")


def _watch(typed: Typed) -> Command:
    lasts = _lasting(typed.words, USUAL_WATCH, LONGEST_WATCH, "A watch lasts from 1m to 24h.")
    return asked.StartWatch(_target(typed.words, typed), typed.options.get("cluster"), lasts)


def _mute(typed: Typed) -> Command:
    code = _take_code(typed.words)
    lasts = _lasting(typed.words, USUAL_MUTE, LONGEST_MUTE, "A mute lasts from 1m to 90d.")
    code = code or _take_code(typed.words)
    return asked.SetMute(_target(typed.words, typed), typed.options.get("cluster"), code, lasts)


def _unmute(typed: Typed) -> Command:
    code = _take_code(typed.words)
    return asked.LiftMute(_target(typed.words, typed), typed.options.get("cluster"), code)


def _label(typed: Typed) -> Command:
    pairs = [word for word in typed.words if "=" in word]
    if len(pairs) != 1:
        raise _say_it_so("label")
    key, _, value = pairs[0].partition("=")
    return asked.Label(
        _target([w for w in typed.words if "=" not in w], typed), typed.options.get("cluster"), key, value
    )


def _grace(typed: Typed) -> Command:
    *named, last = typed.words or [""]
    words = [*named, f"{last}s" if last.isdecimal() else last]
    if (grace := take_duration(words)) is None:
        raise BadUsage(f"{last[:40]!r} is not a time. Say it as in", f"{USAGE['grace']}, or 15m.")
    if grace > LONGEST_GRACE or grace.microseconds:
        raise BadInput("A grace period is a whole number of seconds, and at most 7 days.")
    return asked.Grace(_target(words, typed), typed.options.get("cluster"), int(grace.total_seconds()))


def _console(typed: Typed) -> Command:
    if (target := _target(typed.words, typed)).kind != kinds.INSTANCE:
        raise BadUsage("Name an instance, as in", f"{USAGE['console']}.")
    return asked.ShowConsole(target.name, typed.options.get("cluster"))


def _lasting(words: list[str], usual: timedelta, longest: timedelta, complaint: str) -> timedelta:
    lasts = take_duration(words)
    is_unitless = lasts is None and bool(words) and words[-1].isdecimal()
    if is_unitless or not timedelta(minutes=1) <= (usual if lasts is None else lasts) <= longest:
        raise BadInput(complaint)
    return lasts or usual


def _take_code(words: list[str]) -> str:
    """Names have dots too, so alone it is a code only if it starts like one."""
    is_name = (
        is_kind(words[0])
        if len(words) == 2
        else len(words) == 1 and words[0].lower().partition(".")[0] not in _FAMILIES
    )
    return words.pop().lower() if words and _CODE.fullmatch(words[-1]) and not is_name else ""


def _say_it_so(verb: str) -> BadInput:
    return BadUsage("Say it as in", f"{USAGE[verb]}.")


_OF_TARGETS: dict[str, Callable[[Typed], Command]] = {
    "details": lambda typed: asked.Why(_target(typed.words, typed), typed.options.get("cluster"), "details"),
    "bundle": lambda typed: asked.Why(_target(typed.words, typed), typed.options.get("cluster"), "bundle"),
    "what-if": _what_if,
    "history": _history,
    "watch": _watch,
    "unwatch": lambda typed: asked.StopWatch(_target(typed.words, typed), typed.options.get("cluster")),
    "mute": _mute,
    "unmute": _unmute,
    "label": _label,
    "grace": _grace,
    "abandon": lambda typed: asked.Abandon(_target(typed.words, typed), typed.options.get("cluster")),
    "drain": lambda typed: asked.Drain(_target(typed.words, typed), typed.options.get("cluster")),
    "console": _console,
}

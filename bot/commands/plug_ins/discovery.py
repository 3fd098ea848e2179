"""The plug-ins that are installed, loaded once, at the first question."""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

from bot.commands.plug_ins.guard import Batch, Failure, describe
from bot.commands.targets import parse_target
from playbooks.plug_ins.contexts import RULE_KINDS
from playbooks.plug_ins.offered import Playbook, Rule
from playbooks.plug_ins.vetting import Unfit

GROUP = "scalewhy.plugins"
_KIND = re.compile(r"[a-z]([a-z0-9-]{0,61}[a-z0-9])?")
_lock = threading.Lock()


@dataclass(frozen=True)
class Installed:
    """By the names of their entry points, in order."""

    rules: dict[str, Rule]
    playbooks: dict[str, Playbook]
    failures: list[Failure]


def installed() -> Installed:
    with _lock:
        return _discover()


@cache
def _discover() -> Installed:
    from importlib.metadata import entry_points  # slow to import, and not every command asks a question

    found = Installed({}, {}, [])
    try:
        points = sorted(entry_points(group=GROUP), key=lambda point: (point.name, point.value))
    except Exception as error:  # any package's broken metadata does this
        _refuse(found, "discovery", describe(error))
        return found
    for name, batch in [(point.name, Batch(point.name, [partial(_load, point.load)])) for point in points]:
        (loaded,) = batch.results()
        if isinstance(loaded, Failure):
            found.failures.append(Failure(name, f"not loaded: {loaded.reason}"))
        elif name in found.rules or name in found.playbooks:
            _refuse(found, name, "another plug-in has the same name")
        elif isinstance(loaded, Rule):
            found.rules[name] = loaded
        elif rival := next((key for key, each in found.playbooks.items() if each.kind == loaded.kind), None):
            _refuse(found, name, f"{rival} already answers for {loaded.kind}")
        else:
            found.playbooks[name] = loaded
    return found


def _refuse(found: Installed, name: str, reason: str) -> None:
    found.failures.append(Failure(name, f"not loaded: {reason}"))
    found.failures[-1].log()


def _load(load: Callable[[], object]) -> Rule | Playbook:
    given = load()
    if isinstance(given, Rule) and callable(given.check):
        kinds = tuple(given.kinds) if isinstance(given.kinds, tuple | list | set | frozenset) else ()
        if not kinds or not all(kind in RULE_KINDS for kind in kinds):
            raise Unfit(f"its kinds must be a tuple of some of {', '.join(RULE_KINDS)}")
        return Rule(kinds=kinds, check=given.check)
    if isinstance(given, Playbook) and callable(given.explain):
        if not isinstance(given.kind, str) or not _KIND.fullmatch(given.kind):
            raise Unfit(f"its kind {given.kind!r} is not a word in lower case")
        if _is_built_in(given.kind):
            raise Unfit(f"{given.kind} is a built-in kind")
        return Playbook(kind=given.kind, explain=given.explain, reads_pods=bool(given.reads_pods))
    raise Unfit(f"it is {type(given).__name__}, not a Rule or a Playbook with a function")


def _is_built_in(kind: str) -> bool:
    """In any spelling. The name is an instance id, since only one of those makes `instance/` a known kind."""
    return kind in RULE_KINDS or parse_target([f"{kind}/i-00000000"], None).kind != kind

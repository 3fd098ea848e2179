"""A container's command line may hold anything. Only Cluster Autoscaler's settings are kept."""

import re
import shlex
from collections.abc import Sequence
from typing import Any

from bot.sources.decode import Document
from playbooks.model.pods import KARPENTERS_SETTINGS, Container
from playbooks.model.secrets import REMOVED, redact, sounds_secret
from playbooks.views.autoscaler.flags import MADE_UP, SINCE, Flag, expanded, flags_in, is_autoscaler, is_shell_wrapped

# Those that take words: the ones that rules read, and the usual others.
_WORDY = (
    *SINCE,
    *MADE_UP,
    "node-group-auto-discovery",
    "namespace",
    "status-config-map-name",
    "status-taint",
    "cloud-provider",
    "cluster-name",
    "expander",
    "estimator",
    "stderrthreshold",
    "logging-format",
    "balancing-label",
    "balancing-ignore-label",
    "leader-elect-resource-lock",
    "leader-elect-resource-name",
)
_FIGURE = re.compile(r"true|false|[tf]|-?[\d.:]{1,15}|([\d.]{1,9}(ms|[hmsd])){1,4}|\$\(\w{1,60}\)", re.IGNORECASE)
_LONG_FLAG = re.compile(r"--[a-z][a-z0-9_-]{0,60}")
_PLAIN_WORD = re.compile(r"([\w./-]*/)?cluster-autoscaler|true|false")


def without_command_line(document: Document) -> Document:
    """Of the environment, only Karpenter's settings stay, and the figures that a kept flag refers to."""
    environment = document.get("env", ())
    figures = [each for each in environment if _FIGURE.fullmatch(str(each["value"]))]
    others = {each["name"]: str(each["value"]) for each in environment if each not in figures}
    lines: dict[str, list[Any]] = {
        key: [expanded(word, others) if "$(" in str(word) else word for word in document[key]]
        for key in ("command", "args")
        if key in document
    }
    kept = _kept_of(lines, document.get("image", ""))
    variables = [each for each in environment if each["name"] in KARPENTERS_SETTINGS]
    variables += (each for each in figures if f"$({each['name']})" in str(kept))
    rest = {key: value for key, value in document.items() if key not in (*lines, "env")}
    return rest | kept | ({"env": variables} if variables else {})


def _kept_of(lines: dict[str, list[Any]], image: str) -> Document:
    container = Container(name="", image=image, command=tuple(lines.get("command", ())))
    if not is_autoscaler(container):
        return {}
    if not is_shell_wrapped(container):
        return {key: _scrubbed(words) for key, words in lines.items()}
    words = _split(" ".join(str(word) for each in lines.values() for word in each))
    kept = [f"--{flag.name}={redact(flag.value)}" for flag in flags_in(words) if _is_plain(flag, words)]
    # Rules join the words and then split them, so a script is one word here as it was there.
    return {"command": [container.command[0], "-c", shlex.join(["cluster-autoscaler", *kept])]}


def _scrubbed(words: Sequence[Any]) -> list[Any]:
    """Word for word, so that each flag keeps its place."""
    kept: list[Any] = [word if _PLAIN_WORD.fullmatch(str(word)) else REMOVED for word in words]
    for flag in flags_in(words):
        first = flag.words[0]
        if _is_plain(flag, words):
            kept[first : flag.words.stop] = [redact(str(word)) for word in words[first : flag.words.stop]]
        elif _LONG_FLAG.fullmatch(name := str(words[first]).partition("=")[0]):
            kept[first] = name if name == words[first] else f"{name}={REMOVED}"
        else:
            kept[first] = f"-{REMOVED}"  # with a dash, or it would become the value of the flag before it
    return kept


def _is_plain(flag: Flag, words: Sequence[Any]) -> bool:
    is_named = flag.name == "v" or _LONG_FLAG.fullmatch(str(words[flag.words[0]]).partition("=")[0])
    return flag.name in _WORDY or bool(is_named and _FIGURE.fullmatch(flag.value) and not sounds_secret(flag.name))


def _split(script: str) -> list[str]:
    try:
        return shlex.split(script.replace("\\\n", " "))
    except ValueError:
        return script.split()

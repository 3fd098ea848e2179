"""Cluster Autoscaler's command line."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from playbooks.controllers.cluster_autoscaler import Version
from playbooks.model.durations import parse_duration
from playbooks.model.pods import Container

# The flags that a fix may set, and the release that brought each. An unknown flag crash-loops the autoscaler.
SINCE: dict[str, Version] = {
    "max-node-provision-time": (),
    "max-nodes-total": (),
    "nodes": (),
    "scale-down-enabled": (),
    "scale-down-delay-after-add": (),
    "scale-down-unneeded-time": (),
    "scale-down-unready-time": (),
    "scale-down-utilization-threshold": (),
    "scale-down-gpu-utilization-threshold": (1, 16),
    "ignore-daemonsets-utilization": (1, 16),
    "ignore-mirror-pods-utilization": (1, 16),
    "ignore-taint": (1, 16),
    "scale-down-unready-enabled": (1, 27),
    "startup-taint": (1, 29),
}
REPEATABLE = ("nodes", "ignore-taint", "startup-taint")
# From popular advice. No release has them.
MADE_UP = {"scale-up-timeout": "max-node-provision-time"}


@dataclass(frozen=True)
class Flag:
    name: str
    value: str
    words: range  # where it stands


def is_autoscaler(container: Container) -> bool:
    image = re.split("[:@]", container.image.rpartition("/")[2])[0]
    program = str(container.command[0]).rpartition("/")[2] if container.command else ""
    return bool(re.fullmatch(r"(.*-)?cluster-autoscaler(-(amd|arm)64)?", image)) or program == "cluster-autoscaler"


def is_shell_wrapped(container: Container) -> bool:
    return bool(container.command) and str(container.command[0]).rpartition("/")[2] in ("sh", "bash")


def version_of(container: Container) -> Version | None:
    found = re.search(r":v?(1)\.(\d{1,3})(?:\.(\d{1,3}))?", container.image.rpartition("/")[2].partition("@")[0])
    return tuple(int(part or 0) for part in found.groups()) if found else None


def flags_in(words: Sequence[object]) -> list[Flag]:
    flags = []
    for index, word in enumerate(map(str, words)):
        if word.startswith("-"):
            name, equals, value = word.lstrip("-").partition("=")
            following = str(words[index + 1]) if index + 1 < len(words) else "-"
            # A switch takes no second word: `--scale-down-enabled false` leaves it on.
            is_spaced = not equals and not following.startswith("-") and following.lower() not in ("true", "false")
            if not equals:
                value = following if is_spaced else "true"
            flags.append(Flag(name.replace("_", "-"), value, range(index, index + 1 + is_spaced)))
    return flags


class Flags:
    def __init__(self, container: Container | None) -> None:
        values = {each.name: str(each.value) for each in container.env} if container else {}
        words = [expanded(str(word), values) for word in (*container.command, *container.args)] if container else []
        if container and is_shell_wrapped(container):
            try:
                words = shlex.split(" ".join(words).replace("\\\n", " "))
            except ValueError:
                words = " ".join(words).split()
            # The shell's own flags, and those of the commands before it, come first.
            words = words[next((at for at, word in enumerate(words) if word.endswith("cluster-autoscaler")), 0) :]
        self._flags = flags_in(words)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(flag.name for flag in self._flags))

    def all(self, name: str) -> list[str]:
        """As written. Whoever quotes a value that may be free text redacts it."""
        return [flag.value for flag in self._flags if flag.name == name]

    def text(self, name: str, default: str = "") -> str:
        return (self.all(name) or [default])[-1]

    def switch(self, name: str, default: bool) -> bool:
        return self.text(name, str(default)).lower() in ("true", "t", "1")

    def number(self, name: str, default: float) -> float:
        return number_in(self.text(name), default)

    def seconds(self, name: str, default: int) -> int:
        return seconds_in(self.text(name), default)


def expanded(word: str, values: Mapping[str, str]) -> str:
    """As the kubelet does. A variable from a ConfigMap or a Secret isn't known, and stays as it is written."""
    return re.sub(r"\$\(([\w.-]+)\)", lambda found: values.get(found[1], found[0]), word)


def number_in(written: str, default: float) -> float:
    return float(written) if re.fullmatch(r"-?\d{0,12}\.?\d{1,12}", written) else default


def seconds_in(written: str, default: int) -> int:
    try:
        if written == "0":
            return 0
        return default if "d" in written else int(parse_duration(written).total_seconds())  # Go has no days
    except ValueError:
        return default

"""Cluster Autoscaler's settings for one group: its option tags, then the flags, then the defaults."""

from collections.abc import Callable
from dataclasses import dataclass

from playbooks.controllers.cluster_autoscaler import ScaleDownFlags
from playbooks.model import Group, Node, cached_property
from playbooks.views.autoscaler.flags import Flags, number_in, seconds_in
from playbooks.views.autoscaler.view import Autoscaler
from playbooks.views.group.template import PREFIX

DEFAULT_THRESHOLD = 0.5
DEFAULT_UNNEEDED_SECONDS = 600
# The flags of the form MIN:MAX, each with its resource and its unit in thousandths.
CLUSTER_LIMITS = {"cores-total": ("cpu", 1000), "memory-total": ("memory", 1000 * 2**30)}


@dataclass(frozen=True)
class Option:
    value: float
    flag: str
    tag: str = ""  # set where the group's tag is what is in force

    @property
    def name(self) -> str:
        return f"the group's tag {self.tag}" if self.tag else f"--{self.flag}"


class Options:
    def __init__(self, autoscaler: Autoscaler | None, group: Group | None) -> None:
        self.flags = autoscaler.flags if autoscaler else Flags(None)
        self._version = autoscaler.version if autoscaler else None
        self._tags = group.tags if group else {}

    def threshold(self, node: Node) -> Option:
        flag = f"scale-down-{'gpu-' if self.rules.gpu_resource(node) else ''}utilization-threshold"
        return self._option(flag, DEFAULT_THRESHOLD, number_in)

    def wait(self, *, is_ready: bool) -> Option:
        if is_ready:
            return self._option("scale-down-unneeded-time", DEFAULT_UNNEEDED_SECONDS, _seconds)
        return self._option("scale-down-unready-time", 1200, _seconds)

    @property
    def ignores_daemons(self) -> Option:
        return self._option("ignore-daemonsets-utilization", False, _switch, tags_from=(1, 28))

    @cached_property
    def rules(self) -> ScaleDownFlags:
        flags, is_old = self.flags, self._version is not None and self._version < (1, 27)
        return ScaleDownFlags(
            self._version,
            flags.switch("skip-nodes-with-system-pods", True),
            flags.switch("skip-nodes-with-local-storage", True),
            is_old or flags.switch("skip-nodes-with-custom-controller-pods", True),
            flags.seconds("blocking-system-pod-distruption-timeout", 3600),  # the misspelling is its real name
            int(flags.number("expendable-pods-priority-cutoff", -10)),
            bool(self.ignores_daemons.value),
            flags.switch("ignore-mirror-pods-utilization", False),
            int(flags.number("min-replica-count", 0)),
        )

    def _option(
        self, flag: str, default: float, parse: Callable[[str, float], float], tags_from: tuple[int, int] = (1, 23)
    ) -> Option:
        """A tag that can't be parsed is ignored."""
        tag = f"{PREFIX}autoscaling-options/{flag.replace('-', '')}"
        tagged = parse(self._tags.get(tag, ""), -1) if self._version is None or self._version >= tags_from else -1
        return Option(tagged, flag, tag) if tagged >= 0 else Option(parse(self.flags.text(flag), default), flag)


def _seconds(written: str, default: float) -> float:
    return seconds_in(written, int(default))


def _switch(written: str, default: float) -> float:
    return {"true": 1, "t": 1, "1": 1, "false": 0, "f": 0, "0": 0}.get(written.lower(), default)

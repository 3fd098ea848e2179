"""What an alert is about, from its text. Only names that exist count, so no alert format has to be known."""

import re
from collections.abc import Iterable

from bot.commands.catalog import Catalog
from bot.commands.words import plain
from playbooks.model import kinds
from playbooks.model.kinds import Ref

LONGEST_ALERT = 20_000
_NAME = r"[a-z0-9](?:[\w.-]*[a-z0-9])?"
# The likeliest subject first: an alert's pod and node are often its exporter's.
_KEYS = {
    kinds.HPA.name: "horizontal_?pod_?autoscaler|hpa",
    kinds.SCALED_OBJECT.name: "scaled_?object",
    kinds.DEPLOYMENT.name: "deploy(?:ment)?",
    kinds.STATEFUL_SET.name: "stateful_?set|sts",
    kinds.ROLLOUT.name: "rollout",
    kinds.GROUP: "auto_? ?scaling_? ?group|asg",
    kinds.NODE_POOL.name: "node_?pool",
}


class Alert:
    def __init__(self, text: str) -> None:
        self._text = plain(text[:LONGEST_ALERT])
        self._words = set(re.findall(_NAME, self._text.lower()))
        self._words |= set(re.findall(r"targettracking-(\S+?)-alarm(?:high|low)", self._text.lower()))

    def cluster_among(self, names: Iterable[str]) -> str | None:
        return next((name for name in names if name.lower() in self._values("cluster")), None)

    @property
    def foreign_clusters(self) -> list[str]:
        """The values of a cluster label, for when none is a configured name."""
        return sorted(self._values("cluster", r"[:=]"))

    def subjects(self, catalog: Catalog, cluster: str) -> list[Ref]:
        mentioned = [ref for ref in catalog.leads_to if ref.name.lower() in self._words and self._is_in_scope(ref)]
        labelled = (
            [r for r in mentioned if r.kind == k and r.name.lower() in self._values(key)] for k, key in _KEYS.items()
        )
        instances = [
            Ref(cluster, kinds.INSTANCE, "", w) for w in sorted(self._words) if re.fullmatch(r"i-[0-9a-f]{8,17}", w)
        ]
        scaled = [ref for ref in mentioned if ref.kind != kinds.NODE.name]
        pods = self._pods(cluster)
        pending = pods if re.search("pending|unschedulable|failedscheduling", self._text, re.IGNORECASE) else []
        # A pod's name is its workload's and a suffix.
        owners = [
            r for r in catalog.leads_to for p in pods if r.namespace == p.namespace and p.name.startswith(f"{r.name}-")
        ]
        found = next(filter(None, [*labelled, pending, scaled, mentioned, instances, owners]), [])
        return list(dict.fromkeys(catalog.leads_to.get(ref, ref) for ref in found))

    def _values(self, key: str, joint: str = r"[:=/\s]") -> set[str]:
        """Of `key: value`, `key="value"`, `key/value` or `Key namespace/value`, with any markup around them."""
        pattern = rf"(?<![a-z])(?:{key})(?:_?name)?[\"'*_ ]{{0,3}}{joint}[\s\"'*_]{{0,4}}(?:{_NAME}/)?({_NAME})"
        return set(re.findall(pattern, self._text.lower()))

    def _namespaces(self) -> set[str]:
        return self._values("exported_namespace") or self._values("namespace", "[:=]")

    def _is_in_scope(self, ref: Ref) -> bool:
        paths = re.findall(rf"({_NAME})/{re.escape(ref.name)}(?![\w-])", self._text.lower())
        named = self._namespaces() | {each for each in paths if not re.fullmatch("|".join(_KEYS.values()), each)}
        return not ref.namespace or not named or ref.namespace in named

    def _pods(self, cluster: str) -> list[Ref]:
        spelled = set(re.findall(rf"\bpod ({_NAME})/({_NAME})", self._text.lower()))
        namespaces = self._namespaces() if len(self._namespaces()) == 1 else ()
        labelled = {(namespace, name) for namespace in namespaces for name in self._values("pod", "[:=]")}
        return [Ref(cluster, kinds.POD.name, *each) for each in sorted(spelled or labelled)]

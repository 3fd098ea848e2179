"""What an alert is about, from its text. Only names that exist count, so no alert format has to be known."""

import re
from collections.abc import Iterable

from bot.commands.catalog import Catalog
from bot.commands.words import plain
from bot.errors import BadInput
from playbooks.model import kinds
from playbooks.model.kinds import Ref

LONGEST_ALERT = 20_000
_NAME = r"[a-z0-9](?:[\w.-]{0,251}[a-z0-9])?"
_LABEL, _ANY_JOINT = "[:=]", r"[:=/\s]"
# The likeliest subject first.
_KEYS = {
    kinds.HPA.name: "horizontal_?pod_?autoscaler|hpa",
    kinds.SCALED_OBJECT.name: "scaled_?object",
    kinds.DEPLOYMENT.name: "deploy(?:ment)?",
    kinds.STATEFUL_SET.name: "stateful_?set|sts",
    kinds.ROLLOUT.name: "rollout",
    kinds.GROUP: "auto_? ?scaling_? ?group|asg",
    kinds.NODE_POOL.name: "node_?pool",
}
_URL = re.compile(r"<?https?://[^\s|>/]+/[^\s|>]*[|>]?")
# Labels that say who sent or gets the alert, whose values may happen to be names.
_ROUTING = re.compile(
    r"\b(?:job|receiver|team|owner|severity|priority|env|environment|prometheus|endpoint|container|source|channel|"
    rf"\w*namespace|\w*cluster(?:_name)?)[\"'* ]{{0,3}}{_LABEL}[\s\"'*]{{0,4}}{_NAME}(?:/{_NAME})?"
)


class Alert:
    def __init__(self, text: str) -> None:
        self._text = plain(_URL.sub(" ", text[:LONGEST_ALERT])).lower()
        self._words = set(re.findall(_NAME, _ROUTING.sub(" ", self._text)))
        self._words |= set(re.findall(rf"targettracking-({_NAME}?)-alarm(?:high|low)", self._text))
        self._namespaces = self._values("exported_namespace") or self._values("namespace")

    @property
    def namespace(self) -> str:
        return min(self._namespaces) if len(self._namespaces) == 1 else ""

    def cluster_among(self, names: Iterable[str]) -> str | None:
        """A label outranks a name in the prose."""
        mentioned = self.labelled_clusters or self._values("cluster", _ANY_JOINT)
        return next((name for name in names if name.lower().rpartition(":cluster/")[2] in mentioned), None)

    @property
    def labelled_clusters(self) -> list[str]:
        """The plain key comes first, since `redis_cluster` is about something else."""
        plain_key = r"(?<![a-z]_)(?:kube_|k8s_|kubernetes_|eks_)?cluster"
        arns = set(re.findall(rf"arn:aws[\w-]*:eks:[\w-]*:\d*:cluster/({_NAME})", self._text))
        labels = arns or self._values(plain_key) or self._values("cluster")
        fields = set(
            re.findall(rf"(?:^\*?cluster\*?\n|\b(?:on|in) cluster )({_NAME})(?=\.?[ \t]*$|[.,] )", self._text, re.M)
        )
        return sorted(labels or fields)

    def subjects(self, catalog: Catalog, cluster: str) -> list[Ref]:
        mentioned = [ref for ref in catalog.leads_to if ref.name.lower() in self._words and self._is_in_scope(ref)]
        found = self._labelled(mentioned) or self._loosely_named(mentioned, catalog, cluster)
        return list(dict.fromkeys(catalog.leads_to.get(ref, ref) for ref in found))

    def _labelled(self, mentioned: list[Ref]) -> list[Ref]:
        for kind, key in _KEYS.items():
            names = self._values(key, _ANY_JOINT)
            if found := [ref for ref in mentioned if ref.kind == kind and ref.name.lower() in names]:
                return found
        for kind, key in _KEYS.items():
            if missing := self._values(key):
                raise BadInput(
                    f"The message above is about {kinds.short_name(kind)}/{min(missing)}, which wasn't found."
                )
        return []

    def _loosely_named(self, mentioned: list[Ref], catalog: Catalog, cluster: str) -> list[Ref]:
        """A labelled pod or node is often the exporter's, so it only joins the choices."""
        spelled = set(re.findall(rf"\bpod ({_NAME})/({_NAME})", self._text))
        labelled = {(self.namespace, name) for name in self._values("pod") if self.namespace}
        pods = [Ref(cluster, kinds.POD.name, *each) for each in sorted(spelled or labelled)]
        if pods and re.search("pending|unschedulable|failedscheduling", self._text):
            return pods
        owners = [owner for pod in pods if (owner := _owner_by_name(pod, catalog))]
        if spelled and owners:
            return owners
        nodes = [ref for ref in mentioned if ref.kind == kinds.NODE.name]
        others = [ref for ref in mentioned if ref not in nodes]
        ids = sorted(word for word in self._words if re.fullmatch(r"i-[0-9a-f]{8,17}", word))
        labelled_nodes = [ref for ref in nodes if ref.name in self._values("node")]
        return [*labelled_nodes, *owners, *others] or nodes or [Ref(cluster, kinds.INSTANCE, "", each) for each in ids]

    def _values(self, key: str, joint: str = _LABEL) -> set[str]:
        """Of `key: value` or `key="value"`, and perhaps `key/value` or `Key namespace/value`, within any markup."""
        pattern = rf"(?<![a-z])(?:{key})(?:_?name)?[\"'*_ ]{{0,3}}{joint}[\s\"'*_]{{0,4}}(?:{_NAME}/)?({_NAME})"
        return set(re.findall(pattern, self._text))

    def _is_in_scope(self, ref: Ref) -> bool:
        paths = re.findall(rf"({_NAME})/{re.escape(ref.name)}(?![\w-])", self._text)
        named = self._namespaces | {each for each in paths if not re.fullmatch("|".join(_KEYS.values()), each)}
        return not ref.namespace or not named or ref.namespace in named


def _owner_by_name(pod: Ref, catalog: Catalog) -> Ref | None:
    """A pod's name is its workload's and a suffix."""
    fitting = (
        ref for ref in catalog.leads_to if ref.namespace == pod.namespace and pod.name.startswith(f"{ref.name}-")
    )
    return max(fitting, key=lambda ref: len(ref.name), default=None)

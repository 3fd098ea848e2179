"""What an alert is about, from its text. Only names that exist count, so no alert format has to be known."""

import re
from collections.abc import Iterable, Sequence

from bot.commands.catalog import Catalog
from bot.commands.console_links import without_console_links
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


_EXPORTERS = re.compile("kube-state-metrics|exporter$|^prometheus|alertmanager|^grafana|^datadog")
_PREFIX = r"^[\W_]*(?::[\w+-]+:[\W_]*)*(?:\[p\d\]\W*)?"  # marks, emoji and a priority
_RESOLVED = re.compile(
    rf"{_PREFIX}(?:resolved|recovered|ok|closed|acknowledged|no ?data|insufficient_data)\b"
    r"|\[(?:resolved|recovered|ok)\b"
    r"|\b(?:status|state|newstatevalue)\W{1,6}(?:resolved|ok|normal|acknowledged)\b|\b(?:in|to) (?:the )?ok state",
    re.MULTILINE,
)
_FIRING = re.compile(
    rf"{_PREFIX}(?:firing|alerting|alarm|(?:re-)?triggered|warn(?:ing)?|critical|alert)\b|\[(?:firing|alerting|triggered)\b"
    r"|\b(?:status|state|newstatevalue)\W{1,6}(?:firing|alerting|alarm|triggered)\b|\bin (?:the )?alarm state",
    re.MULTILINE,
)


class Alert:
    def __init__(self, text: str) -> None:
        self._text = plain(_URL.sub(" ", without_console_links(text[:LONGEST_ALERT]))).lower()
        self._words = set(re.findall(_NAME, _ROUTING.sub(" ", self._text)))
        self._words |= set(re.findall(rf"targettracking-({_NAME}?)-alarm(?:high|low)", self._text))
        self._namespaces = self._values("exported_namespace") or self._values("namespace")

    def is_firing(self, colours: Sequence[str]) -> bool | None:
        """None where only its colour says so, as a failed build's does too. Some senders say it by colour alone."""
        # A group that is firing may list some members as resolved, so there only the title counts.
        text = self._text.partition("\n")[0] if re.match(r"\W*firing:\d", self._text) else self._text
        if _RESOLVED.search(text) or any(_hue(each) == "green" for each in colours):
            return False
        return bool(_FIRING.search(self._text)) or (None if any(_hue(each) == "red" for each in colours) else False)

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

    @property
    def words(self) -> set[str]:
        return self._words

    def subjects(self, catalog: Catalog, cluster: str) -> list[Ref]:
        found = self.labelled(catalog) or self._loosely_named(self._mentioned(catalog), catalog, cluster)
        return self._narrowed(list(dict.fromkeys(catalog.leads_to.get(ref, ref) for ref in found)))

    def labelled(self, catalog: Catalog) -> list[Ref]:
        """Those that it names together with their kind, which is no guess."""
        return list(dict.fromkeys(catalog.leads_to[ref] for ref in self._labelled(self._mentioned(catalog))))

    def _mentioned(self, catalog: Catalog) -> list[Ref]:
        named = [ref for ref in catalog.leads_to if ref.name.lower() in self._words and self._is_in_scope(ref)]
        aliased = (ref for alias, ref in catalog.aliases.items() if alias in self._words)
        return list(dict.fromkeys([*named, *aliased]))

    def _narrowed(self, found: list[Ref]) -> list[Ref]:
        """A title often lists bare label values, among them the namespace and the exporter."""
        found = [ref for ref in found if not _EXPORTERS.search(ref.name)] or found
        namespaces = {ref.namespace for ref in found if ref.namespace in self._words and ref.namespace != ref.name}
        return [ref for ref in found if ref.namespace in namespaces] or found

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
        owners = [owner for pod in pods if (owner := owner_by_name(pod, catalog))]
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


def _hue(colour: str) -> str:
    digits = {"good": "00ff00", "danger": "ff0000", "warning": "ffaa00"}.get(colour, colour.lstrip("#"))
    red, green, blue = bytes.fromhex(digits) if re.fullmatch("[0-9a-fA-F]{6}", digits) else (0, 0, 0)
    return "green" if green > max(red, blue) + 30 else "red" * (red > max(green, blue) + 30)


def owner_by_name(pod: Ref, catalog: Catalog) -> Ref | None:
    """A pod's name is its workload's and a suffix."""
    fitting = (
        ref for ref in catalog.leads_to if ref.namespace == pod.namespace and pod.name.startswith(f"{ref.name}-")
    )
    return max(fitting, key=lambda ref: len(ref.name), default=None)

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
    kinds.DEPLOYMENT.name: "deployment|deploy(?=[/=])",  # in prose, "deploy" is a verb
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
_ADDRESS_OF_A_POD = re.compile(r"\d+(?:\.\d+){3}:(?!9100|10250)\d+")  # those two ports are the node's own
_OF_SIZE = re.compile(r"replica|scal(?:e|ing)|hpa|\bpods?\b|instances|capacity")
_POD_SUFFIX = re.compile(r"-(?:[a-z0-9]{5}|\d+)$")
_EARLIER_STATE = re.compile(r"\b(?:previous|old) ?state\W{1,6}\w+")
_ENDED = re.compile(r"\b(?:resolved|recovered|cleared|acknowledged|silenced?)\b")  # anywhere in a title
_RED_MARK = re.compile(r":(?:fire|red_circle|rotating_light):|\bfiring\b")
_RESOLVED_MEMBERS = re.compile(r"^\W*(?:alerts )?resolved\W*$", re.MULTILINE)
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
        # A group that is firing may go on to list its members that are resolved.
        self._is_a_firing_group = bool(re.match(r"\W*firing:\d", self._text))
        if self._is_a_firing_group:
            self._text = _RESOLVED_MEMBERS.split(self._text)[0]
        self._words = set(re.findall(_NAME, _ADDRESS_OF_A_POD.sub(" ", _ROUTING.sub(" ", self._text))))
        self._words |= set(re.findall(rf"targettracking-({_NAME}?)-alarm(?:high|low)", self._text))
        self._namespaces = self._values("exported_namespace") or self._values("namespace") - {"containerinsights"}

    def is_firing(self, colours: Sequence[str]) -> bool | None:
        """None where only its colour says so, as a failed build's does too. Some senders say it by colour alone."""
        title, text = self._text.partition("\n")[0], _EARLIER_STATE.sub("", self._text)
        has_ended = not self._is_a_firing_group and (_ENDED.search(title) or _RESOLVED.search(text))
        if has_ended or any(_hue(each) == "green" for each in colours):
            return False
        is_red = any(_hue(each) == "red" for each in colours) or _RED_MARK.search(title)
        return bool(_FIRING.search(self._text)) or (None if is_red else False)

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
        prose = set(re.findall(rf"\bin the (?!same|whole|kubernetes|k8s|eks)({_NAME}) cluster\b", self._text))
        return sorted(labels or fields or prose)

    @property
    def words(self) -> set[str]:
        return self._words

    def subjects(self, catalog: Catalog, cluster: str, *, is_unasked: bool = False) -> list[Ref]:
        """Where nobody asked, a name that may be an ordinary word counts only in an alert about a size."""
        if found := self.labelled(catalog):
            return self._narrowed(found)
        mentioned = [ref for ref in self._mentioned(catalog) if not _EXPORTERS.search(ref.name)]
        if is_unasked and not _OF_SIZE.search(self._text):
            mentioned = [ref for ref in mentioned if self._stands_out(ref, catalog)]
        found = self._loosely_named(mentioned, catalog, cluster)
        return self._narrowed([catalog.leads_to.get(ref, ref) for ref in found])

    def named(self, catalog: Catalog, cluster: str) -> list[Ref]:
        """In what a person typed, who may well ask about an exporter."""
        mentioned = self._mentioned(catalog)
        found = self._with_their_kind(mentioned) or [*self._pods_among_the_words(catalog, cluster), *mentioned]
        return self._narrowed([catalog.leads_to.get(ref, ref) for ref in found])

    def labelled(self, catalog: Catalog) -> list[Ref]:
        """Those that it names together with their kind, which is no guess."""
        if found := self._with_their_kind(self._mentioned(catalog)):
            return list(dict.fromkeys(catalog.leads_to[ref] for ref in found))
        for kind, key in _KEYS.items():
            if missing := self._values(key):
                name = f"{kinds.short_name(kind)}/{min(missing)}"
                raise BadInput(f"The message above is about {name}, which wasn't found.")
        return []

    def _mentioned(self, catalog: Catalog) -> list[Ref]:
        named = [ref for ref in catalog.leads_to if ref.name.lower() in self._words and self._is_in_scope(ref)]
        aliased = (ref for alias, ref in catalog.aliases.items() if alias in self._words)
        return list(dict.fromkeys([*named, *aliased]))

    def _narrowed(self, found: list[Ref]) -> list[Ref]:
        """A title often lists bare label values, among them the namespace."""
        namespaces = {ref.namespace for ref in found if ref.namespace in self._words and ref.namespace != ref.name}
        return list(dict.fromkeys([ref for ref in found if ref.namespace in namespaces] or found))

    def _with_their_kind(self, mentioned: list[Ref]) -> list[Ref]:
        for kind, key in _KEYS.items():
            names = self._values(key, _ANY_JOINT)
            if found := [ref for ref in mentioned if ref.kind == kind and ref.name.lower() in names]:
                return found
        return []

    def _stands_out(self, ref: Ref, catalog: Catalog) -> bool:
        """As a label's value, in quotes or brackets, or by a spelling that no word has."""
        names = {ref.name.lower(), *(alias for alias, to in catalog.aliases.items() if to == ref)} & self._words
        marked = (rf"(?:[=:/\"][ *]*|\([^()\n]*(?<![\w-])){re.escape(name)}(?![\w-])" for name in names)
        return not all(map(str.isalpha, names)) or any(re.search(each, self._text) for each in marked)

    def _pods_among_the_words(self, catalog: Catalog, cluster: str) -> list[Ref]:
        """A pod's name is its workload's and a suffix."""
        words = sorted(filter(_POD_SUFFIX.search, self._words - {ref.name for ref in catalog.leads_to}))
        fitting = ((ref, word) for word in words for ref in catalog.leads_to if word.startswith(f"{ref.name}-"))
        pairs = ((ref.namespace, word) for ref, word in fitting if ref.namespace and self._is_in_scope(ref))
        return [Ref(cluster, kinds.POD.name, *each) for each in dict.fromkeys(pairs)]

    def _loosely_named(self, mentioned: list[Ref], catalog: Catalog, cluster: str) -> list[Ref]:
        """A labelled pod or node is often the exporter's, so it only joins the choices."""
        spelled = set(re.findall(rf"\bpod ({_NAME})/({_NAME})", self._text))
        labelled = {(self.namespace, name) for name in self._values("pod") if self.namespace}
        pods = [Ref(cluster, kinds.POD.name, *each) for each in sorted(spelled or labelled)]
        if pods and re.search("pending|unschedulable|failedscheduling", self._text):
            return pods
        pods = pods or self._pods_among_the_words(catalog, cluster)
        owners = [owner for pod in pods if (owner := owner_by_name(pod, catalog))]
        if spelled:
            return owners or pods
        owners = [ref for ref in owners if not _EXPORTERS.search(ref.name)]
        nodes = [ref for ref in mentioned if ref.kind == kinds.NODE.name]
        others = [ref for ref in mentioned if ref not in nodes]
        ids = sorted(word for word in self._words if re.fullmatch(r"i-[0-9a-f]{8,17}", word))
        labelled_nodes = [ref for ref in nodes if ref.name in self._values("node")]
        others = [ref for ref in others if ref.namespace or not labelled_nodes]  # a node's labels name its group
        return [*labelled_nodes, *owners, *others] or nodes or [Ref(cluster, kinds.INSTANCE, "", each) for each in ids]

    def _values(self, key: str, joint: str = _LABEL) -> set[str]:
        """Of `key: value` or `key="value"`, and perhaps `key/value` or `Key namespace/value`, within any markup."""
        pattern = rf"(?<![a-z])(?:{key})(?:_?name)?[\"'*_ ]{{0,3}}{joint}[\s\"'*_]{{0,4}}(?:{_NAME}/)?({_NAME})"
        return set(re.findall(pattern, self._text))

    def _is_in_scope(self, ref: Ref) -> bool:
        paths = re.findall(rf"({_NAME})/{re.escape(ref.name)}(?![\w-])", self._text)
        named = self._namespaces | {
            each for each in paths if not re.fullmatch("|".join(["deploy", *_KEYS.values()]), each)
        }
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

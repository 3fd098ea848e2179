"""The scheduler's checks that depend on other pods: host ports, pod affinity and topology spread."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping

from playbooks.controllers.scheduler.domains import Domains, Eligible
from playbooks.controllers.scheduler.fit import Host
from playbooks.controllers.scheduler.pod_index import PodIndex, Seat
from playbooks.model import Pod
from playbooks.model.placement import NamespaceLabels, PodTerm, Spread

Check = Callable[[Host], tuple[str, str] | None]  # the kind of obstacle, and the obstacle in words
Hosts = Mapping[str, Host]
Selects = Callable[[PodTerm, Pod, Pod], bool]  # whether the first pod's term selects the second pod


def checks(pod: Pod, hosts: Hosts, placed: PodIndex, domains: Domains, labels_of: NamespaceLabels) -> list[Check]:
    """Each looks at the cluster once, and can then be asked about any node."""

    def selects(term: PodTerm, owner: Pod, other: Pod) -> bool:
        return term.selects(owner.namespace, other.namespace, other.metadata.labels, labels_of)

    found = [_ports(pod, placed)] if pod.spec.host_ports else []
    found += [_affinity(pod, hosts, placed, selects)] if pod.spec.affinity.pod_affinity.required else []
    found.append(_anti_affinity(pod, hosts, placed, selects))
    hard = [each for each in pod.spec.topology_spread_constraints if each.when_unsatisfiable == "DoNotSchedule"]
    return found + [_spread(pod, each, domains.of(pod.spec, each, hard, hosts), placed) for each in hard]


def _hosted(hosts: Hosts, seats: Iterable[Seat]) -> Iterator[tuple[Host, Pod]]:
    return ((hosts[name], other) for name, other in seats if name in hosts)


def _ports(pod: Pod, placed: PodIndex) -> Check:
    def check(host: Host) -> tuple[str, str] | None:
        taken = ((other, port) for other in placed.on(host.name) for port in other.spec.host_ports)
        clashes = ((other, port) for other, port in taken if any(map(port.clashes, pod.spec.host_ports)))
        return next((("port", f"{other.path} has host port {port.host_port}") for other, port in clashes), None)

    return check


def _affinity(pod: Pod, hosts: Hosts, placed: PodIndex, selects: Selects) -> Check:
    """One pod must match all the terms. The first of a set that attracts itself may go anywhere."""
    terms = pod.spec.affinity.pod_affinity.required
    company = {
        (term.topology_key, host.labels[term.topology_key])
        for host, other in _hosted(hosts, placed.perhaps_matching(terms[0].label_selector))
        if all(selects(each, pod, other) for each in terms)
        for term in terms
        if term.topology_key in host.labels
    }
    is_first = not company and all(selects(term, pod, pod) for term in terms)

    def check(host: Host) -> tuple[str, str] | None:
        for term in terms:
            value = host.labels.get(term.topology_key)
            if value is None or not (is_first or (term.topology_key, value) in company):
                return (
                    "affinity",
                    f"its podAffinity needs a pod with {term.label_selector} in the same {term.topology_key}",
                )
        return None

    return check


def _anti_affinity(pod: Pod, hosts: Hosts, placed: PodIndex, selects: Selects) -> Check:
    """It works both ways."""
    own, barred = pod.spec.affinity.pod_anti_affinity.required, {}
    for term in own:
        for host, other in _hosted(hosts, placed.perhaps_matching(term.label_selector)):
            if term.topology_key in host.labels and selects(term, pod, other):
                barred[term.topology_key, host.labels[term.topology_key]] = other.path
    for host, other in _hosted(hosts, placed.perhaps_repelling(pod)):
        for term in other.spec.affinity.pod_anti_affinity.required:
            if term.topology_key in host.labels and selects(term, other, pod):
                barred[term.topology_key, host.labels[term.topology_key]] = other.path
    keys_in_use = sorted({key for key, _ in barred})

    def check(host: Host) -> tuple[str, str] | None:
        for key in keys_in_use:
            if key in host.labels and (other := barred.get((key, host.labels[key]))):
                return "anti-affinity", f"podAntiAffinity keeps it out of the {key} of {other}"
        return None

    return check


def _spread(pod: Pod, spread: Spread, eligible: Eligible, placed: PodIndex) -> Check:
    key, labels = spread.topology_key, pod.metadata.labels
    counts = Counter[str]()
    for name, other in placed.perhaps_matching(spread.label_selector):
        if eligible.has(name) and other.namespace == pod.namespace and not other.is_terminating:
            counts[eligible.domain_of[name]] += spread.counts(labels, other.metadata.labels)
    is_everywhere = len(counts) == eligible.domains >= spread.min_domains
    fewest = min(counts.values(), default=0) if is_everywhere else 0
    itself = spread.label_selector is not None and spread.label_selector.matches(labels)

    def check(host: Host) -> tuple[str, str] | None:
        if key not in host.labels:
            return "spread", f"its topologySpreadConstraints need the label {key}"
        if counts[host.labels[key]] + itself - fewest > spread.max_skew:
            return "spread", f"its topologySpreadConstraints allow a skew of {spread.max_skew} over {key}"
        return None

    return check

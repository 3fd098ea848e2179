"""Each call on a source as the manifest spells it, for recording and replaying alike."""

from bot.sources.aws_replies import READS
from bot.sources.bundle.manifest import Query
from playbooks.model.kinds import Kind
from playbooks.model.meta import ObjectName
from playbooks.model.metrics import Metric
from playbooks.model.pods import Pod
from playbooks.model.selector import Selector

LIST, WORKLOAD, EVENTS, METRIC, PODS_ON, LOG = "list", "workload", "events", "metric", "pods-on", "log"
# AWS's reads go by their operation, which outlasts our names for the records.
CALLS = {record: f"{read.service}:{read.operation}" for record, read in READS.items()}
RECORDS = {call: record for record, call in CALLS.items()}


def of_list(kind: Kind, namespace: str, selector: Selector, name: str) -> Query:
    return Query(LIST, kind.name, namespace=namespace if kind.is_namespaced else "", name=name, selector=str(selector))


def of_workload(namespace: str, target: ObjectName) -> Query:
    return Query(WORKLOAD, target.kind, target.api_version, namespace, target.name)


def of_events(namespace: str, kind: str, name: str) -> Query:
    return Query(EVENTS, kind, namespace=namespace, name=name)


def of_metric(namespace: str, metric: Metric, pods: Selector) -> Query:
    """Without the metric's target, which a what-if changes and the API never sees."""
    about = metric.described
    of = f"{about.kind}/{about.name}" if about else "" if metric.type == "External" else str(pods)
    return Query(METRIC, metric.type, namespace=namespace, name=metric.name, selector=str(metric.selector), of=of)


def of_pods_on(node: str) -> Query:
    return Query(PODS_ON, name=node)


def of_log(pod: Pod | None, container: str) -> Query:
    return Query(LOG, namespace=pod.namespace if pod else "", name=pod.name if pod else "", container=container)


def of_records(record: type, keys: tuple[str, ...]) -> Query:
    return Query(CALLS[record], keys=keys)

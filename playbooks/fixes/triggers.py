"""Changes to an HPA's metric, spelled as changes to the KEDA trigger that generates it."""

import re

from playbooks.fixes.declaration import Refused
from playbooks.fixes.hpa_settings import setting
from playbooks.model import Metric, ScaledObject
from playbooks.model.quantity import from_milli, to_decimal
from playbooks.model.steps import Change

# Upstream: pkg/scalers. KEDA ignores a key that a scaler doesn't have, so a guess would change nothing.
_ACTIVATION_KEYS = {
    "activationLagThreshold": "kafka apache-kafka nats-jetstream liiklus",
    "activationQueueLength": "aws-sqs-queue azure-queue artemis-queue",
    "activationThreshold": "prometheus loki graphite new-relic dynatrace selenium-grid azure-log-analytics",
    "activationValue": "rabbitmq gcp-pubsub gcp-cloudtasks beanstalkd etcd kubernetes-workload",
    "activationTargetValue": "metrics-api aws-dynamodb azure-monitor elasticsearch gcp-stackdriver mssql",
    "activationListLength": "redis redis-cluster redis-sentinel",
    "activationLagCount": "redis-streams redis-cluster-streams redis-sentinel-streams",
    "activationTargetQueueSize": "activemq temporal",
    "activationQueryValue": "mysql mongodb couchdb",
    "activationTargetQueryValue": "postgresql cassandra",
    "activationTargetMetricValue": "aws-cloudwatch",
    "activationMessageCount": "azure-servicebus",
    "activationUnprocessedEventThreshold": "azure-eventhub",
    "activationMsgBacklogThreshold": "pulsar",
    "activationQueueDepth": "ibmmq",
}
# Each scaler has its own name for the target.
_TARGET_KEY = re.compile(
    r"threshold|value|(queue|list)Length|lag(Threshold|Count)|messageCount|msgBacklogThreshold|queryValue"
    r"|target(Metric|Query)?Value|targetQueueSize"
)


def retarget(scaled_object: ScaledObject, old: Metric, new: Metric) -> list[Change]:
    index = _index(scaled_object, old)
    changes = [_identity(scaled_object, index)]
    if new.target_type != old.target_type:
        changes.append(setting(scaled_object, ("triggers", index, "metricType"), new.target_type))
    if new.container != old.container:
        changes.append(setting(scaled_object, ("triggers", index, "metadata", "containerName"), new.container))
    if new.target != old.target:
        written = from_milli(new.target) if new.is_resource else to_decimal(new.target)
        value = str(new.target) if new.target_type == "Utilization" else written
        changes.append(
            setting(scaled_object, ("triggers", index, "metadata", _target_key(scaled_object, index)), value)
        )
    return changes


def remove(scaled_object: ScaledObject, metric: Metric) -> list[Change]:
    if not metric.is_resource:
        raise Refused("only cpu and memory triggers can be removed")
    if len(scaled_object.spec.triggers) < 2:
        raise Refused("it is the ScaledObject's last trigger")
    return [setting(scaled_object, ("triggers", _index(scaled_object, metric)), None)]


def set_activation(scaled_object: ScaledObject, metric: Metric, threshold: int) -> list[Change]:
    index = _index(scaled_object, metric)
    kind = scaled_object.spec.triggers[index].type
    key = next((key for key, scalers in _ACTIVATION_KEYS.items() if kind in scalers.split()), None)
    if key is None:
        raise Refused(f"the {kind} scaler has no activation setting that scalewhy knows")
    change = setting(scaled_object, ("triggers", index, "metadata", key), str(threshold))
    return [_identity(scaled_object, index), change]


def _index(scaled_object: ScaledObject, metric: Metric) -> int:
    index = scaled_object.trigger_index(metric)
    if index is None or (scaled_object.spec.triggers[index].is_resource != metric.is_resource):
        raise Refused(f"no single trigger of {scaled_object.name} generates {metric.label}")
    return index


def _identity(scaled_object: ScaledObject, index: int) -> Change:
    """Voids the patch if the triggers were reordered, without copying metadata that may be secret."""
    return setting(scaled_object, ("triggers", index, "type"), scaled_object.spec.triggers[index].type)


def _target_key(scaled_object: ScaledObject, index: int) -> str:
    trigger = scaled_object.spec.triggers[index]
    keys = [key for key in trigger.metadata if _TARGET_KEY.fullmatch(key)]
    if len(keys) != 1:
        raise Refused(f"the {trigger.type} trigger has no threshold that scalewhy knows")
    return keys[0]

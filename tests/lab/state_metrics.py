"""Plays kube-state-metrics: the series that it makes of an HPA object."""

import math

from kubernetes.utils import parse_quantity

_TYPES = {"averageUtilization": "utilization", "averageValue": "average", "value": "value"}


def scrape(hpa, at, **more_labels):
    spec, status, meta = hpa["spec"], hpa["status"], hpa["metadata"]
    own = {"namespace": meta["namespace"], "horizontalpodautoscaler": meta["name"]} | more_labels

    def sample(name, value, **labels):
        return {"__name__": f"kube_horizontalpodautoscaler_{name}", **own, **labels}, at, value

    target = spec["scaleTargetRef"]
    yield sample("info", 1, scaletargetref_kind=target["kind"], scaletargetref_name=target["name"])
    yield sample("status_current_replicas", status["currentReplicas"])
    yield sample("spec_min_replicas", spec["minReplicas"])
    yield sample("spec_max_replicas", spec["maxReplicas"])
    for series, metrics, part in (
        ("spec_target_metric", spec["metrics"], "target"),
        ("status_target_metric", status.get("currentMetrics") or (), "current"),
    ):
        for source in (each[each["type"][0].lower() + each["type"][1:]] for each in metrics):
            name = source.get("name") or source["metric"]["name"]
            for key in _TYPES.keys() & source[part].keys():
                figure = float(parse_quantity(source[part][key]))
                yield sample(series, figure, metric_name=name, metric_target_type=_TYPES[key])


def with_figures(hpa, replicas, **percents):
    figures = [
        {"type": "Resource", "resource": {"name": name, "current": {"averageUtilization": percent}}}
        for name, percent in percents.items()
    ]
    return hpa | {"status": {"currentReplicas": replicas, "currentMetrics": figures}}


def days_and_flat_nights(hpa, until, days, busy=10, night=3, held_at=10):
    """An HPA with 80% targets for cpu and memory. From 22:00 to 06:00 UTC memory keeps the count of the evening."""
    for at in range(until - days * 86400, until, 60):
        hour = at % 86400 / 3600
        if hour >= 22 or hour < 6:
            yield from scrape(with_figures(hpa, held_at, cpu=76 * night // held_at, memory=79), at)
        else:
            count = held_at + round((busy - held_at) * math.sin(math.pi * (hour - 6) / 16))
            yield from scrape(with_figures(hpa, count, cpu=80, memory=79 * held_at // count), at)

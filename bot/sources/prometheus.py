"""An HPA's past, from the series of kube-state-metrics in Prometheus."""

import json
import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, repeat
from urllib.parse import urlencode

import msgspec

from bot.settings import PrometheusSettings
from bot.sources import web
from bot.sources.web import CallFailed
from playbooks import wording
from playbooks.model import kinds
from playbooks.model.kinds import Ref
from playbooks.model.metrics import TargetType
from playbooks.model.past import Cause, Past, Recalled, Signal, Span, Track
from playbooks.model.report import Verdict
from playbooks.model.secrets import redact
from playbooks.model.unread import Gap, Unread

SOURCE = "Prometheus"
PREFIX = "kube_horizontalpodautoscaler_"
SECONDS = 20
MOST_POINTS = 10_500  # it refuses more than 11,000 a series
_NAMES = "status_current_replicas|spec_min_replicas|spec_max_replicas|spec_target_metric|status_target_metric"
# A scrape that doesn't honour labels keeps the exporter's own namespace, and renames the object's.
_NAMESPACE_LABELS = ("namespace", "exported_namespace")
_TARGET_TYPES: dict[str, TargetType] = {"utilization": "Utilization", "average": "AverageValue", "value": "Value"}
_FAILING = Cause(Verdict.HELD, "hpa.metric-failing")
Column = dict[int, float]  # by time
Sign = Callable[[str, Mapping[str, str], bytes], Mapping[str, str]]


class _Series(msgspec.Struct):
    metric: dict[str, str]
    values: list[tuple[float, float]] = []


class _Data(msgspec.Struct):
    result: list[_Series]


class _Reply(msgspec.Struct):
    data: _Data
    warnings: list[str] = []


@dataclass(frozen=True)
class Prometheus:
    cluster: str
    settings: PrometheusSettings
    sign: Sign

    def recall(self, target: Ref, span: Span) -> Recalled:
        if target.kind != kinds.HPA.name:
            return Recalled()
        start, end = span.seconds
        step = next(
            seconds for most, seconds in ((6 * 3600, 15), (15 * 86400, 60), (math.inf, 300)) if end - start <= most
        )
        try:
            series, warnings = self._over(self._query_of(target), -(-start // step) * step, end - 1, step)
        except CallFailed as error:
            return Recalled(None, [Unread(SOURCE, str(error), Gap.UNREACHABLE)])
        if len(clusters := sorted({each.metric.get("cluster", "") for each in series})) > 1:
            reason = f"it has that HPA for the clusters {wording.names(clusters)}: set prometheus.labels"
            return Recalled(None, [Unread(SOURCE, reason, Gap.FAILED)])
        gaps = [Unread(SOURCE, f"its answer is partial: {redact(each)[:200]}", Gap.FAILED) for each in warnings[:1]]
        return Recalled(_as_past(series, step), gaps)

    def named(self, name: str, span: Span) -> list[Ref]:
        """HPAs of that name, or of a workload of that name."""
        start, end = span.seconds
        wanted = (("status_current_replicas", "horizontalpodautoscaler"), ("info", "scaletargetref_name"))
        seen = (
            f"last_over_time({PREFIX}{series}{self._selector({label: name})}[{end - start}s])"
            for series, label in wanted
        )
        query = f"count by ({', '.join(_NAMESPACE_LABELS)}, horizontalpodautoscaler) ({' or '.join(seen)})"
        found = (each.metric for each in self._ask("query", query=query, time=end).data.result)
        places = {
            (each.get("exported_namespace") or each.get("namespace", ""), each.get("horizontalpodautoscaler", ""))
            for each in found
        }
        return [Ref(self.cluster, kinds.HPA.name, *each) for each in sorted(places)]

    def has_series(self, name: str) -> bool:
        return bool(self._ask("query", query=f"count({PREFIX}{name}{self._selector({})})").data.result)

    def _query_of(self, target: Ref) -> str:
        """Several exporters or replicas give the same series, so the maximum is taken and never the sum."""
        parts, kept = [], "__name__, cluster, metric_name, metric_target_type, container"
        for label in _NAMESPACE_LABELS:
            own = {"exported_namespace": ""} | {label: target.namespace, "horizontalpodautoscaler": target.name}
            figures = self._selector(own, f'__name__=~"{PREFIX}({_NAMES})"')
            scraped = f"timestamp({PREFIX}status_current_replicas{self._selector(own)})"
            inactive = self._selector(own | {"condition": "ScalingActive", "status": "false"})
            parts += [
                f'label_replace(max by ({kept}) ({figures}), "of", "$1", "__name__", "{PREFIX}(.*)")',
                f'label_replace(max by (cluster) ({scraped}), "of", "scraped", "", "")',
                f'label_replace(max by (cluster) ({PREFIX}status_condition{inactive}) > 0, "of", "inactive", "", "")',
            ]
        return " or ".join(parts)

    def _selector(self, labels: Mapping[str, str], *more: str) -> str:
        pairs = (
            f"{key}={json.dumps(value, ensure_ascii=False)}"
            for key, value in {**self.settings.labels, **labels}.items()
        )
        return f"{{{', '.join([*more, *pairs])}}}"

    def _over(self, query: str, start: int, end: int, step: int) -> tuple[list[_Series], list[str]]:
        series, warnings = [], []
        for first in range(start, end + 1, step * MOST_POINTS):
            reply = self._ask(
                "query_range", query=query, start=first, end=min(end, first + step * (MOST_POINTS - 1)), step=step
            )
            series += reply.data.result
            warnings += reply.warnings
        return series, warnings

    def _ask(self, path: str, **form: object) -> _Reply:
        url, body = f"{self.settings.url.rstrip('/')}/api/v1/{path}", urlencode(form).encode()
        headers: Mapping[str, str] = {"Content-Type": "application/x-www-form-urlencoded"}
        if self.settings.token_file:
            headers = {**headers, "Authorization": f"Bearer {web.token_in(self.settings.token_file)}"}
        reply = web.call("POST", url, self.sign(url, headers, body) if self.settings.sigv4 else headers, body, SECONDS)
        try:
            return msgspec.json.decode(reply, type=_Reply, strict=False)  # it writes figures as text
        except msgspec.DecodeError:
            raise CallFailed("its answer is not that of Prometheus's query API") from None


def _as_past(series: Sequence[_Series], step: int) -> Past:
    columns = _columns(series)
    sizes, inactive = columns["status_current_replicas",], columns["inactive",]
    times = [time for time in _fresh(columns["scraped",], step) if time in sizes]
    counts = [int(sizes[time]) for time in times]
    bounds = [
        [_whole(columns[name,].get(time)) for time in times] for name in ("spec_min_replicas", "spec_max_replicas")
    ]
    tracks = [
        _track(columns, key[1:], times, counts) for key in sorted(columns) if key[0] == "spec_target_metric" and key[1:]
    ]
    causes = [
        _FAILING if time in inactive and counts[at] and all(each.loads[at] is None for each in tracks) else None
        for at, time in enumerate(times)
    ]
    return Past(SOURCE, times, [step] * len(times), [*counts], bounds[0], bounds[1], causes, tracks)


def _columns(series: Sequence[_Series]) -> dict[tuple[str, ...], Column]:
    """By what each is of, and for a metric also by its name, container and type of target."""
    # A container label that even the counts have is the exporter's own.
    exporters = {each.metric.get("container") for each in series if each.metric.get("of") == "status_current_replicas"}
    columns: dict[tuple[str, ...], Column] = defaultdict(dict)
    for each in series:
        labels, key = each.metric, [each.metric.get("of", "")]
        if labels.get("metric_target_type") in _TARGET_TYPES:
            container = "" if labels.get("container") in exporters else labels.get("container", "")
            key += [labels.get("metric_name", ""), container, labels["metric_target_type"]]
        values = {int(time): value for time, value in each.values if math.isfinite(value)}
        known = columns[tuple(key)]
        known |= values | {time: max(known[time], values[time]) for time in known.keys() & values.keys()}
    return columns


def _fresh(scraped: Column, step: int) -> list[int]:
    """Prometheus carries a sample forward for five minutes, which would paper over an outage."""
    scrapes = sorted(set(scraped.values()))
    interval = statistics.median([later - earlier for earlier, later in pairwise(scrapes)] or [step])
    return sorted(time for time, at in scraped.items() if time - at < 1.5 * max(step, interval))


def _track(
    columns: dict[tuple[str, ...], Column], key: tuple[str, ...], times: Sequence[int], counts: Sequence[int]
) -> Track:
    signal = Signal(key[0], key[1], _TARGET_TYPES[key[2]])
    targets, figures = columns["spec_target_metric", *key], columns["status_target_metric", *key]
    # The status cuts a percentage to a whole number, which on average takes a half off.
    unit, cut = (1, 0.5) if signal.target_type == "Utilization" else (1000, 0)
    # It rounds a pod's share of a total up, which must not add up to one replica more.
    cut -= 0.99 * (signal.spreads and not signal.metric.is_resource)
    shares = counts if signal.spreads else repeat(1)
    return Track(
        signal,
        [None if (target := targets.get(time)) is None else round(target * unit) for time in times],
        [
            None if (figure := figures.get(time)) is None else max(0, figure * unit + cut) * n
            for time, n in zip(times, shares, strict=False)
        ],
    )


def _whole(value: float | None) -> int | None:
    return None if value is None else int(value)

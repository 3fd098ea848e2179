"""Whether Prometheus answers, and has the series that an HPA's past is read from."""

from collections.abc import Iterator

from bot.doctor.results import Result, failed, ok, warning
from bot.sources.prometheus import PREFIX, Prometheus
from bot.sources.web import CallFailed


def check_prometheus(prometheus: Prometheus) -> Iterator[Result]:
    url = prometheus.settings.url
    try:
        if not prometheus.has_series("status_current_replicas"):
            remedy = "Let it scrape kube-state-metrics, and check prometheus.labels in the settings."
            yield failed(f"{url} has no {PREFIX}status_current_replicas.", remedy)
        elif not prometheus.has_series("status_target_metric"):
            remedy = "Use kube-state-metrics 2.6 or newer, and don't drop that series."
            yield warning(f"{url} has no {PREFIX}status_target_metric, so a past has no causes.", remedy)
        else:
            yield ok(f"{url} has the HPAs' series.")
    except CallFailed as error:
        yield failed(f"{url} can't be asked: {error}.", "Check prometheus.url, token_file and sigv4 in the settings.")

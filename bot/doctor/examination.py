"""Runs the checks side by side, so that a dead cluster costs one timeout."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from bot.commands.plug_ins.discovery import installed
from bot.doctor.account import check_account
from bot.doctor.cluster import check_cluster
from bot.doctor.prometheus import check_prometheus
from bot.doctor.repositories import check_repository
from bot.doctor.results import Result, failed, ok
from bot.doctor.slack import check_slack
from bot.doctor.store import check_store
from bot.settings import Settings
from bot.sources.connection import Cluster
from playbooks import wording

THREADS = 8


def examine(settings: Settings, only: str | None, namespace: str) -> list[Result]:
    has_approvers = not settings.approvals.is_read_only
    areas = {"Slack": check_slack(settings), "Redis": check_store(has_approvers=has_approvers)}
    for each in [settings.cluster(only)] if only else settings.clusters:
        cluster = Cluster(each)
        areas[f"Cluster {each.name}"] = check_cluster(cluster, namespace, has_approvers=has_approvers)
        areas[f"AWS for {each.name}"] = check_account(cluster, has_approvers=has_approvers)
        if cluster.pasts.prometheus:
            areas[f"Prometheus for {each.name}"] = check_prometheus(cluster.pasts.prometheus)
    areas |= {f"Repository {each.url}": check_repository(each) for each in settings.repositories}
    areas["Plug-ins"] = _check_plug_ins()
    with ThreadPoolExecutor(THREADS) as pool:
        found: Iterator[list[Result]] = pool.map(list, areas.values())
        return [replace(result, area=area) for area, results in zip(areas, found, strict=True) for result in results]


def _check_plug_ins() -> Iterator[Result]:
    found = installed()
    yield from (failed(f"{each.name}: {each.reason}", "Mend or uninstall it.") for each in found.failures)
    if found.rules or found.playbooks:
        yield ok(f"{wording.plural(len(found.rules), 'rule')} and {wording.plural(len(found.playbooks), 'playbook')}.")

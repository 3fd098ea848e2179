"""The scalewhy command. The heavy clients are imported only by the paths that use them."""

import gc
import logging
import sys
from importlib.util import find_spec
from typing import Annotated

import typer

from bot.cli import answering, of_sources
from bot.cli.opening import Where, time_in
from bot.cli.options import (
    AsJson,
    Cluster,
    Config,
    Context,
    FailOn,
    Namespace,
    Now,
    Prices,
    Prometheus,
    Save,
    Saved,
    Since,
    Until,
)
from bot.cli.progress import Progress
from bot.cli.text import doctor_text, history_text, outcome_text, printable, report_text, savings_text, scan_text
from bot.commands.as_json import report_json, scan_json
from bot.commands.history import history_json
from bot.commands.savings import savings_csv, savings_json
from bot.commands.spans import zone_named
from bot.commands.targets import check_labels, check_namespace, parse_target
from bot.commands.what_if import outcome_json
from bot.errors import BadInput, Problem, Unreachable
from bot.settings import load_settings
from playbooks.model.report import Report, Verdict

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        typer.echo(f"scalewhy {version('scalewhy')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Why isn't this shrinking?"""


@app.command()
def why(
    target: Annotated[list[str], typer.Argument(metavar="TARGET", help="NAME, hpa/NAME, node/NAME, asg/NAME, i-...")],
    namespace: Namespace = None,
    saved: Saved = None,
    now: Now = None,
    as_json: AsJson = False,
    cluster: Cluster = None,
    context: Context = None,
    config: Config = None,
    fail_on: FailOn = None,
    save: Save = None,
    prometheus: Prometheus = None,
) -> None:
    """Explain what holds one HPA, workload, node, group or instance, or why no node comes for a pod."""
    asked = parse_target(target, namespace)
    with Progress() as progress:
        report, footer = answering.why(Where(config, cluster, context, saved, now, prometheus), asked, progress, save)
    typer.echo(report_json(report) if as_json else report_text(report, footer))
    _exit([report], fail_on)


@app.command("what-if")
def suppose(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="TARGET SETTING=VALUE...",
            help="Such as checkout memory=90, cpu=off, min=1, max=20, requests.cpu=200m, window=60s, tolerance=0.05",
        ),
    ],
    namespace: Namespace = None,
    saved: Saved = None,
    now: Now = None,
    as_json: AsJson = False,
    cluster: Cluster = None,
    context: Context = None,
    config: Config = None,
    since: Since = None,
    until: Until = None,
    prometheus: Prometheus = None,
) -> None:
    """Say what an HPA or a NodePool would do with other settings, or with --since would have done."""
    target, settings = _target_and_settings(words)
    asked = parse_target(target, namespace)
    where = Where(config, cluster, context, saved, now, prometheus)
    outcome, footer = answering.what_if(where, asked, settings, since or "", until or "")
    typer.echo(outcome_json(outcome) if as_json else outcome_text(outcome, footer))


@app.command("history")
def look_back(
    target: Annotated[list[str], typer.Argument(metavar="TARGET", help="An HPA, workload, node, group or NodePool.")],
    namespace: Namespace = None,
    since: Since = None,
    until: Until = None,
    timezone: Annotated[str, typer.Option(metavar="ZONE", help="For times of day, such as Europe/Berlin.")] = "UTC",
    prometheus: Prometheus = None,
    saved: Saved = None,
    now: Now = None,
    as_json: AsJson = False,
    cluster: Cluster = None,
    context: Context = None,
    config: Config = None,
) -> None:
    """Say what held a target in the past, by default in the last 24 hours."""
    asked, zone = parse_target(target, namespace), zone_named(timezone)
    where = Where(config, cluster, context, saved, now, prometheus)
    found, footer = answering.history(where, asked, since or "", until or "", zone)
    typer.echo(history_json(found) if as_json else history_text(found, footer))


@app.command()
def scan(
    namespace: Namespace = None,
    saved: Saved = None,
    now: Now = None,
    as_json: AsJson = False,
    cluster: Cluster = None,
    context: Context = None,
    config: Config = None,
    fail_on: FailOn = None,
) -> None:
    """Give a verdict on every HPA, node and Auto Scaling group."""
    scope = check_namespace(namespace)
    with Progress() as progress:
        result, footer = answering.scan(Where(config, cluster, context, saved, now), scope, progress)
    typer.echo(scan_json(result) if as_json else scan_text(result, footer))
    _exit(result.reports, fail_on)


@app.command("savings")
def plan(
    namespace: Namespace = None,
    labels: Annotated[str, typer.Option("--selector", "-l", help="Only changes to what has these labels.")] = "",
    prices: Prices = None,
    prometheus: Prometheus = None,
    saved: Saved = None,
    now: Now = None,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    cluster: Annotated[str | None, typer.Option(metavar="NAME", help="A cluster from the settings, or all.")] = None,
    context: Context = None,
    config: Config = None,
) -> None:
    """Say which changes would free which nodes, in order, and what that saves."""
    scope, selector, settings = check_namespace(namespace), check_labels(labels), load_settings(config)
    is_of_many = settings.means_all(cluster)
    if (as_json and as_csv) or (is_of_many and (saved or context)):
        raise BadInput("Give only one of --json and --csv, and --cluster all without --from or --context.")
    plans, texts, problems = [], [], []
    for name in [each.name for each in settings.clusters] if is_of_many else [cluster]:
        where = Where(config, name, context, saved, now, prometheus, prices)
        try:
            with Progress() as progress:
                found, footer = answering.savings(where, scope, selector, progress)
            plans.append(found)
            texts.append(savings_text(found, footer))
        except Unreachable as problem:
            problems.append(f"Cluster {name}: {problem}" if is_of_many else str(problem))
    if plans and as_csv:
        typer.echo(savings_csv(plans), nl=False)
    elif plans:
        typer.echo(savings_json(plans, is_of_many=is_of_many) if as_json else "\n\n".join(texts))
    if problems:
        raise Unreachable(" ".join(problems))


app.command()(of_sources.lint)
app.command()(of_sources.patch)


@app.command()
def audit(
    since: Annotated[str | None, typer.Option(metavar="TIME", help="Default: from the first entry.")] = None,
    as_json: AsJson = False,
    cluster: Cluster = None,
    config: Config = None,
) -> None:
    """Print who proposed, approved and changed what, from the Redis at SCALEWHY_REDIS_URL."""
    from bot.commands.audit import audit_json, audit_line
    from bot.environment import StoreEnvironment
    from bot.store.store import Store

    settings, store = load_settings(config), Store(*StoreEnvironment().redis)
    start, known = time_in(since, "--since"), store.audited_clusters()
    names = [cluster if cluster in known else settings.cluster(cluster).name] if cluster else known
    entries = sorted((entry for name in names for entry in store.audit(name, start)), key=lambda entry: entry.at)
    lines = (printable(f"{entry.cluster} {audit_line(entry)}") for entry in entries)
    typer.echo(audit_json(entries) if as_json else "\n".join(lines) or f"No audit entries at {store.address}.")


@app.command()
def doctor(
    namespace: Annotated[str | None, typer.Option("--namespace", "-n", help="Check the permissions there.")] = None,
    as_json: AsJson = False,
    cluster: Cluster = None,
    config: Config = None,
) -> None:
    """Check the tokens, scopes, Redis, permissions and metrics APIs. Exits 1 if one fails."""
    from bot.doctor.examination import examine
    from bot.doctor.results import Status, results_json

    results = examine(load_settings(config), cluster, check_namespace(namespace))
    typer.echo(results_json(results) if as_json else doctor_text(results))
    raise typer.Exit(int(any(each.status is Status.FAILED for each in results)))


@app.command()
def serve(
    config: Config = None,
    worker_for: Annotated[
        list[str] | None,
        typer.Option(metavar="CLUSTER", help="Only work for this cluster, and take nothing from Slack."),
    ] = None,
    no_worker_for: Annotated[
        list[str] | None, typer.Option(metavar="CLUSTER", help="Leave this cluster to a worker that runs elsewhere.")
    ] = None,
) -> None:
    """Run the Slack bot: a front, and a worker for the clusters."""
    from bot.cli.serving import serve_until_stopped

    serve_until_stopped(load_settings(config), worker_for or (), no_worker_for or ())


@app.command()
def mcp(
    saved: Saved = None,
    now: Now = None,
    prometheus: Prometheus = None,
    prices: Prices = None,
    cluster: Cluster = None,
    context: Context = None,
    config: Config = None,
) -> None:
    """Serve why, scan, history, what-if and savings to other programs, read-only, over standard input and output."""
    if find_spec("mcp") is None:
        raise BadInput("That needs the mcp package: pip install 'scalewhy[mcp]'.")
    if "-" in (saved or ()):
        raise BadInput("Standard input carries the protocol, so --from needs a file or a folder.")
    from bot.cli.mcp_server import serve

    load_settings(config).cluster(cluster)
    serve(Where(config, cluster, context, saved, now, prometheus, prices))


def _target_and_settings(words: list[str]) -> tuple[list[str], list[str]]:
    first = next((at - word.startswith("=") for at, word in enumerate(words) if "=" in word), len(words))
    if first < 1 or first == len(words) > 2:
        raise BadInput("Give a target and then settings, such as: scalewhy what-if checkout memory=90 min=1")
    return words[:first], words[first:]


def _exit(reports: list[Report], fail_on: list[Verdict] | None) -> None:
    if any(report.verdict in (fail_on or ()) for report in reports):
        raise typer.Exit(1)


def main() -> None:
    gc.set_threshold(50_000)  # a large cluster is millions of objects, and the default collects after every 700
    logging.getLogger().addHandler(logging.NullHandler())  # libraries would add lines of their own to an error
    try:
        status = app(sys.argv[1:] or ["--help"], prog_name="scalewhy", standalone_mode=False)
    except Problem as problem:
        typer.echo(f"scalewhy: {printable(str(problem))}", err=True)
        status = problem.exit_status
    except typer.TyperException as error:
        typer.echo(f"scalewhy: {printable(error.format_message())} See scalewhy --help.", err=True)
        status = BadInput.exit_status
    gc.freeze()  # or the exit would take a whole cluster's objects apart, one by one
    sys.exit(status)

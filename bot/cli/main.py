"""The scalewhy command. The heavy clients are imported only by the paths that use them."""

import gc
import logging
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec import structs

from bot.cli.progress import Progress
from bot.cli.text import doctor_text, outcome_text, printable, report_text, scan_text
from bot.commands import questions
from bot.commands.as_json import report_json, scan_json
from bot.commands.targets import Target, check_namespace, parse_target
from bot.commands.what_if import outcome_json, what_if
from bot.errors import BadInput, Problem
from bot.settings import load_settings
from bot.sources.bundle.finding import bundle_among, files_beside
from playbooks import wording
from playbooks.model.report import Report, Verdict
from playbooks.model.world import World

if TYPE_CHECKING:
    from bot.sources.bundle.manifest import Question
    from bot.sources.files.source import FileSource

_CLOCK = "%Y-%m-%d %H:%M:%S UTC"
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

Namespace = Annotated[str | None, typer.Option("--namespace", "-n", help="Default: all of them.")]
Saved = Annotated[list[str] | None, typer.Option("--from", metavar="PATH", help="A file, a folder, a bundle, or -.")]
Now = Annotated[str | None, typer.Option(metavar="TIME", help="The time to judge by, such as 2026-12-14T07:46:44Z.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Cluster = Annotated[str | None, typer.Option(metavar="NAME", help="A cluster from the settings.")]
Context = Annotated[str | None, typer.Option(metavar="NAME", help="A kubeconfig context.")]
Config = Annotated[Path | None, typer.Option(metavar="FILE", envvar="SCALEWHY_CONFIG", help="The settings file.")]
FailOn = Annotated[list[Verdict] | None, typer.Option(help="Exit 1 on this verdict.")]
Save = Annotated[str | None, typer.Option(metavar="DIR", help="Write what was read, less secrets, for --from.")]


@dataclass(frozen=True)
class Opened:
    world: World
    home: str  # the namespace that kubectl would assume
    question: "Question | None" = None  # a bundle's

    def placed(self, asked: Target) -> Target:
        """A bundle's own target needs no -n."""
        saved = self.question
        if saved and saved.name == asked.name and not asked.namespace and asked.may_have_namespace:
            return replace(asked, namespace=saved.namespace)
        return asked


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
) -> None:
    """Explain what holds one HPA, workload, node, group or instance, or why no node comes for a pod."""
    asked = parse_target(target, namespace)
    with Progress() as progress:
        opened = _open(
            config, cluster, context, saved, asked.written_namespace, now, progress, is_scan=False, kind=asked.kind
        )
        world, asked = opened.world, opened.placed(asked)
        report = questions.why(world, asked, opened.home) if save is None else _save(world, asked, opened.home, save)
    typer.echo(report_json(report) if as_json else report_text(report, _footer(world)))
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
) -> None:
    """Say what an HPA or a NodePool would do with other settings. Changes nothing."""
    target, settings = _target_and_settings(words)
    asked = parse_target(target, namespace)
    opened = _open(config, cluster, context, saved, asked.written_namespace, now, is_scan=False)
    outcome = what_if(opened.world, opened.placed(asked), settings, opened.home)
    typer.echo(outcome_json(outcome) if as_json else outcome_text(outcome, _footer(opened.world)))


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
        opened = _open(config, cluster, context, saved, scope, now, progress, is_scan=True)
        world = opened.world
        if opened.question:
            from bot.commands.bundles import scan_of_bundle

            result = scan_of_bundle(world, opened.question, scope)
        else:
            result = questions.scan(world, scope)
    typer.echo(scan_json(result) if as_json else scan_text(result, _footer(world)))
    _exit(result.reports, fail_on)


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
    start, known = _time(since, "--since"), store.audited_clusters()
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


def _target_and_settings(words: list[str]) -> tuple[list[str], list[str]]:
    first = next((at - word.startswith("=") for at, word in enumerate(words) if "=" in word), len(words))
    if first < 1 or first == len(words) > 2:
        raise BadInput("Give a target and then settings, such as: scalewhy what-if checkout memory=90 min=1")
    return words[:first], words[first:]


def _open(
    config: Path | None,
    cluster: str | None,
    context: str | None,
    saved: list[str] | None,
    namespace: str,
    now: str | None,
    tell: Callable[[str], None] = lambda _: None,
    *,
    is_scan: bool,
    kind: str = "",
) -> Opened:
    if path := bundle_among(saved or ()):  # it has its own settings
        from bot.sources.bundle.opening import open_bundle
        from bot.sources.bundle.storage import read_files

        bundle = open_bundle(read_files(path), str(path))
        if others := files_beside(path):
            _pass_over(f"{path} is a bundle, so the rest in it isn't read: {wording.names(others, 3)}")
        return Opened(bundle.world(_time(now)), bundle.manifest.question.home_namespace, bundle.manifest.question)
    settings, time = load_settings(config).cluster(cluster), _time(now)
    if saved:
        source = _read_files(saved, namespace or "default", time, kind)
        time = time or source.saved_at or datetime.now(UTC)
        return Opened(World(settings.name, time, source, settings.controller, source.account), "default")
    from bot.sources.connection import Cluster

    live = Cluster(
        settings.model_copy(update={"context": context, "eks": None, "in_cluster": False}) if context else settings
    )
    world = live.world_for_scan(namespace, time, tell) if is_scan else live.world_for_question(time, tell)
    if time:
        world.place = structs.replace(world.place, read_at=datetime.now(UTC))
    return Opened(world, live.home_namespace)


def _read_files(paths: list[str], namespace: str, now: datetime | None, kind: str) -> "FileSource":
    from bot.sources.files.source import FileSource
    from bot.sources.files.unusable import for_target

    try:
        source = FileSource(paths, namespace, now)
    except BadInput as problem:
        raise BadInput(for_target(str(problem), kind)) from None
    for line in source.passed_over:
        _pass_over(for_target(line, kind))
    return source


def _pass_over(line: str) -> None:
    typer.echo(f"scalewhy: passed over: {printable(line)}", err=True)


def _save(world: World, asked: Target, home: str, folder: str) -> Report:
    from bot.commands.bundles import bundle_of
    from bot.sources.bundle.recorder import Recorder
    from bot.sources.bundle.storage import write_folder

    if folder in ("", "-"):
        raise BadInput("--save needs a folder, such as --save incident.")
    recorder = Recorder()
    report = questions.why(recorder.watching(world), asked, home)
    packed = bundle_of(recorder, world, asked, home, report)
    write_folder(packed.files, Path(folder))
    if packed.caveat:
        typer.echo(f"scalewhy: {printable(packed.caveat)}", err=True)
    return report


def _time(written: str | None, flag: str = "--now") -> datetime | None:
    if written is None:
        return None
    try:
        time = datetime.fromisoformat(written.strip().upper().removesuffix(" UTC"))
    except ValueError:
        time = None
    if time is None or not 2000 <= time.year < 3000:
        raise BadInput(f"{flag}: {written[:40]!r} is not a time such as 2026-12-14T07:46:44Z.")
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def _footer(world: World) -> str:
    source = "Saved files" if world.is_partial else f"Cluster {world.place.naming(world.cluster)}"
    if world.place.read_at:
        return f"{source}, read at {world.place.read_at:{_CLOCK}} and judged as if it were {world.now:{_CLOCK}}."
    return f"{source}, as of {world.now:{_CLOCK}}."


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

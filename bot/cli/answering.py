"""Each question, from the terminal's options to its answer and the line that says where that came from."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, tzinfo
from pathlib import Path

import typer

from bot.cli.opening import Where
from bot.cli.text import printable
from bot.commands import history as of_the_past
from bot.commands import questions
from bot.commands import savings as of_cost
from bot.commands import what_if as supposing
from bot.commands.spans import span_of
from bot.commands.targets import Target
from bot.errors import BadInput
from playbooks.history.account import History
from playbooks.model.report import Report
from playbooks.model.world import World
from playbooks.savings.plan import Savings
from playbooks.what_if.outcome import Outcome

Tell = Callable[[str], None]


def why(where: Where, asked: Target, tell: Tell = lambda _: None, save: str | None = None) -> tuple[Report, str]:
    opened = where.for_question(asked, tell)
    world, asked = opened.world, opened.placed(asked)
    report = questions.why(world, asked, opened.home) if save is None else _saved(world, asked, opened.home, save)
    return report, opened.footer


def scan(where: Where, namespace: str, tell: Tell = lambda _: None) -> tuple[questions.ScanResult, str]:
    opened = where.for_scan(namespace, tell)
    if opened.question:
        from bot.commands.bundles import scan_of_bundle

        return scan_of_bundle(opened.world, opened.question, namespace), opened.footer
    return questions.scan(opened.world, namespace), opened.footer


def what_if(where: Where, asked: Target, settings: Sequence[str], since: str, until: str) -> tuple[Outcome, str]:
    where = replace(where, needs_past=bool(since or until))
    opened = where.for_question(asked)
    span = span_of(since, until, where.present(opened), UTC) if where.needs_past else None
    return supposing.what_if(opened.world, opened.placed(asked), settings, opened.home, span), opened.footer


def history(where: Where, asked: Target, since: str, until: str, zone: tzinfo) -> tuple[History, str]:
    where = replace(where, needs_past=True)
    opened, audit = where.for_question(asked), where.store.audit if where.store else None
    span = span_of(since, until, where.present(opened), zone)
    return of_the_past.history(opened.world, opened.placed(asked), span, zone, opened.home, audit), opened.footer


def savings(where: Where, namespace: str, labels: str, tell: Tell = lambda _: None) -> tuple[Savings, str]:
    opened = where.for_scan("", tell)
    opened.world.pasts = opened.world.pasts if where.saved else where.live.pasts
    return of_cost.savings(opened.world, namespace, labels), opened.footer


def _saved(world: World, asked: Target, home: str, folder: str) -> Report:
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

"""The commands that work on manifests: lint and patch."""

from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.opening import Where, pass_over
from bot.cli.options import AsJson, Cluster, Config, Context, Namespace, Now, Saved
from bot.cli.text import printable
from bot.commands import questions
from bot.commands.targets import check_namespace, parse_target
from playbooks import wording


class Format(StrEnum):
    TEXT = auto()
    JSON = auto()
    GITHUB = auto()
    SARIF = auto()


def lint(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, folders, or - for standard input.")],
    namespace: Annotated[str, typer.Option("--namespace", "-n", help="Of objects that name none.")] = "default",
    as_json: AsJson = False,
    form: Annotated[Format, typer.Option("--format", help="How to print the findings.")] = Format.TEXT,
) -> None:
    """Find what would keep manifests from shrinking, before they ship. Exits 1 on an error. Needs no cluster."""
    from bot.commands import lint_formats
    from bot.commands.lint import faults_in

    faults = faults_in(paths, check_namespace(namespace), pass_over)
    errors = sum(each.severity == "error" for each in faults)
    lines = [printable(f"{e.file}:{e.line}: {e.severity}: {e.subject}: {e.summary} [{e.code}]") for e in faults]
    tally = f"{wording.plural(errors, 'error')} and {wording.plural(len(faults) - errors, 'warning')}."
    forms = {
        Format.JSON: lint_formats.as_json,
        Format.GITHUB: lint_formats.for_github,
        Format.SARIF: lint_formats.as_sarif,
    }
    shown = forms.get(Format.JSON if as_json else form)
    typer.echo(shown(faults) if shown else "\n".join([tally, *lines]))
    raise typer.Exit(int(errors > 0))


def patch(
    target: Annotated[list[str], typer.Argument(metavar="TARGET", help="As for why.")],
    repo: Annotated[Path, typer.Option(metavar="DIR", help="A folder of manifests, a Kustomize overlay or a chart.")],
    values: Annotated[
        list[Path] | None, typer.Option("--values", "-f", metavar="FILE", help="In Helm's order.")
    ] = None,
    fix: Annotated[str, typer.Option(metavar="KIND", help="Default: the first that the source can take.")] = "",
    is_written: Annotated[bool, typer.Option("--write", help="Change the files, and don't only show how.")] = False,
    namespace: Namespace = None,
    saved: Saved = None,
    now: Now = None,
    cluster: Cluster = None,
    context: Context = None,
    config: Config = None,
) -> None:
    """Print a fix as a diff of its source, proved by rendering that before and after."""
    from bot.commands import patch as patching

    asked = parse_target(target, namespace)
    opened = Where(config, cluster, context, saved, now).for_question(asked)
    report = questions.why(opened.world, opened.placed(asked), opened.home)
    chosen, edits = patching.patch(
        opened.world, report, fix, repo.expanduser(), [each.expanduser() for each in values or ()]
    )
    if is_written:
        patching.write(edits)
    done = "It is written." if is_written else "Nothing is changed without --write."
    typer.echo(printable(f"{chosen.summary}: {chosen.effect.text} {done}"), err=True)
    typer.echo(patching.as_diff(edits, repo.expanduser()).encode(), nl=False)

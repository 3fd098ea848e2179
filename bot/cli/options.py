"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from playbooks.model.report import Verdict

Namespace = Annotated[str | None, typer.Option("--namespace", "-n", help="Default: all of them.")]
Saved = Annotated[list[str] | None, typer.Option("--from", metavar="PATH", help="A file, a folder, a bundle, or -.")]
Now = Annotated[str | None, typer.Option(metavar="TIME", help="The time to judge by, such as 2026-12-14T07:46:44Z.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Cluster = Annotated[str | None, typer.Option(metavar="NAME", help="A cluster from the settings.")]
Context = Annotated[str | None, typer.Option(metavar="NAME", help="A kubeconfig context.")]
Config = Annotated[Path | None, typer.Option(metavar="FILE", envvar="SCALEWHY_CONFIG", help="The settings file.")]
FailOn = Annotated[list[Verdict] | None, typer.Option(help="Exit 1 on this verdict.")]
Since = Annotated[str | None, typer.Option(metavar="TIME", help="An age such as 36h or 7d, or a time.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Default: now.")]
Prometheus = Annotated[str | None, typer.Option(metavar="URL", help="Where kube-state-metrics' series are.")]
Prices = Annotated[Path | None, typer.Option(metavar="FILE", help="Each instance type's price an hour.")]
Save = Annotated[str | None, typer.Option(metavar="DIR", help="Write what was read, less secrets, for --from.")]

"""Prints the figures of docs/speed.md, and exits 1 if a target is missed."""

import compileall
import os
import signal
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks import past, shapes, terminal
from benchmarks.big_lab import big_lab
from benchmarks.serving import BURST, serving
from bot.sources.cluster.live import PAGE_SIZE
from playbooks.model import kinds
from tests.lab.processes import SEALED

NODES, MOST_NODES = 1000, 5000
MOST_MEBIBYTES, STEADY = 600, 1.1
missed = []


def row(work, ours, beside, target, holds):
    print(f"| {work} | {ours} | {beside} | {target} | {'yes' if holds else 'NO'} |", flush=True)
    missed.extend([] if holds else [work])


def ratio_row(work, ours, theirs, unit, most, beside="kubectl"):
    figure = ".2f" if unit == "s" else ",.0f"
    told = f"{ours:{figure}} {unit} ({ours / theirs:.2f}×)"
    row(work, told, f"{beside}: {theirs:{figure}} {unit}", f"≤ {most}×", ours <= most * theirs)


def in_the_terminal(lab, fleet):
    dump, pods = terminal.dump(lab), terminal.list_of_pods(lab)
    for name in fleet:
        scan, reports, calls, aws_calls = terminal.scan(lab)
        if name == "every HPA held":
            of_hpas = [each for each in reports if each["target"].startswith("hpa/")]
            assert all(each["verdict"] == "held" and each["findings"][0]["fixes"] for each in of_hpas)
        ratio_row(f"Scan in the terminal, {name}", scan.seconds, dump.seconds, "s", 0.35, "The dump")
        ratio_row("Its peak memory", scan.mebibytes, dump.mebibytes, "MiB", 0.15, "The dump")
        ratio_row("A savings plan", terminal.savings(lab).seconds, scan.seconds, "s", 2, "That scan")
        most = len(kinds.KINDS) + lab.plane.objects // PAGE_SIZE
        row("Its calls to Kubernetes", f"{calls} (and {aws_calls} to AWS)", "", f"≤ {most}", calls <= most)
    ratio_row("A node in the terminal", terminal.one_node(lab).seconds, pods.seconds, "s", 2, "The list")


def in_slack(lab, fleet):
    pods = terminal.list_of_pods(lab).seconds
    for name in fleet:
        with serving(lab) as bot:
            bot.wait_for_the_mirror()
            rested = bot.at_rest()
            row(
                f"Front and worker at rest, {name}",
                f"{rested:.0f} MiB",
                "",
                f"≤ {MOST_MEBIBYTES}",
                rested <= MOST_MEBIBYTES,
            )
            ours, theirs = bot.one_hpa()
            ratio_row("An HPA in Slack", ours[0], theirs[0], "s", 1)
            ratio_row(
                "A node in Slack", bot.median_seconds(f"node/{terminal.light_node(lab)}"), pods, "s", 0.1, "The list"
            )
            for which, seconds in zip(("the first", "another within a minute"), bot.scans(), strict=True):
                ratio_row(f"Scan in Slack, {which}", seconds, pods, "s", 1.5, "The list")
            ack, answered, busy, last = bot.burst_during_a_scan()
            told = f"{ack:.2f} s; {answered} answered and {busy} busy in {last:.0f} s"
            row(f"The slowest of {BURST} acknowledgements during a scan", told, "", "≤ 0.5 s", ack <= 0.5)


def under_churn(lab, _):
    with serving(lab) as bot:
        bot.wait_for_the_mirror()
        early, late = bot.memory_under_churn()
    holds = late <= min(MOST_MEBIBYTES, STEADY * early)
    told = f"{late:.0f} MiB", f"Early on: {early:.0f} MiB", f"≤ {MOST_MEBIBYTES}, and ≤ {STEADY}×"
    row("Front and worker after ten minutes of 20 pod changes a second", *told, holds)


def of_shapes(folder):
    def cpu_seconds(name, objects, *words, **more):
        return terminal.from_files(shapes.save(folder / name, objects, NODES, **more), *words or ["scan"]).cpu_seconds

    plain = cpu_seconds("plain", shapes.plain(NODES))
    for name, measure in {
        "Anti-affinity with Helm's labels": lambda: cpu_seconds("helm", shapes.helm_labels(NODES)),
        "A 10 MB log": lambda: cpu_seconds("log", shapes.plain(NODES), log_bytes=shapes.LOG_BYTES),
        "A falling Deployment of 1,000 pods": lambda: cpu_seconds(
            "falling", shapes.one_falling_deployment(NODES), "why", "app-0001"
        ),
        "2,000 budgets in one namespace": lambda: cpu_seconds("budgets", shapes.many_budgets(NODES)),
        "500 HPAs in one namespace": lambda: cpu_seconds("hpas", shapes.many_hpas(NODES)),
        "Most nodes hold a pod that fits nowhere else": lambda: cpu_seconds("pinned", shapes.pinned_pods(NODES)),
    }.items():
        ratio_row(name, measure(), plain, "s", 3, "A plain scan")


def of_the_past(_):
    history, backtest, fetch = past.week_from_prometheus()
    ratio_row("A week's history of an HPA", history, fetch, "s", 2, "Fetching its series")
    ratio_row("A backtest on that week", backtest, fetch, "s", 2, "Fetching its series")
    size = past.mebibytes_of_the_record()
    row(f"Redis for 14 days of {past.HPAS:,} HPAs", f"{size:.0f} MiB", "", "≤ 150", size <= 150)


def of_the_largest(folder):
    scan = terminal.from_files(shapes.save(folder / "largest", shapes.plain(MOST_NODES), MOST_NODES), "scan")
    row(
        f"Scan of {MOST_NODES:,} nodes from files",
        f"{scan.cpu_seconds:.0f} s, {scan.mebibytes:,.0f} MiB",
        "",
        "None",
        True,
    )


def fleets(lab):
    """Each is loaded as its name is taken."""
    usual = lab.plane.apps
    yield "the usual fleet"
    lab.plane.load([replace(each, mood="memory") for each in usual])
    yield "every HPA held"
    lab.plane.load(usual)


LIVE = {"terminal": in_the_terminal, "slack": in_slack, "churn": under_churn}
FROM_FILES = {"shapes": of_shapes, "past": of_the_past, "largest": of_the_largest}


def main(parts):
    if unknown := set(parts) - {*LIVE, *FROM_FILES}:
        sys.exit(f"No such part: {min(unknown)}. There are {', '.join([*LIVE, *FROM_FILES])}.")
    for package in ("bot", "playbooks"):  # as an install would
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)
    print("| Work | scalewhy | Beside it | Target | Holds |\n|---|---|---|---|---|")
    if live := [LIVE[each] for each in parts if each in LIVE]:
        with big_lab(NODES) as lab:
            for measure in live:
                measure(lab, fleets(lab))
    for measure in (FROM_FILES[each] for each in parts if each in FROM_FILES):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder))
    sys.exit(f"Missed: {'; '.join(missed)}." if missed else 0)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the lab's processes are stopped too
    os.environ.update(SEALED)
    main(sys.argv[1:] or [*LIVE, "shapes", "past"])

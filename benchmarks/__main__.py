"""Prints the table of docs/speed.md, and exits 1 if a target is missed."""

import compileall
import os
import signal
import sys
from pathlib import Path

from benchmarks import terminal
from benchmarks.big_lab import big_lab
from benchmarks.serving import BURST, QUESTIONS, serving
from bot.sources.cluster.live import PAGE_SIZE
from tests.lab.processes import SEALED

SMALL, LARGE = 100, 1000
FLAT_MEBIBYTES = 10
missed = []


def row(work, ours, beside, target, holds):
    print(f"| {work} | {ours} | {beside} | {target} | {'yes' if holds else 'NO'} |", flush=True)
    missed.extend([] if holds else [work])


def ratio_row(work, ours, theirs, unit, most, beside="kubectl"):
    figure = ".2f" if unit == "s" else ",.0f"
    told = f"{ours:{figure}} {unit} ({ours / theirs:.2f}×)"
    row(work, told, f"{beside}: {theirs:{figure}} {unit}", f"≤ {most}×", ours <= most * theirs)


def main():
    for package in ("bot", "playbooks"):  # as an install would
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)
    with big_lab(SMALL) as lab:
        small, _, small_calls, small_aws_calls = terminal.scan(lab, with_dump=False)
        with serving(lab) as bot:
            few = bot.calls_for_one_hpa()
    print("| Work | scalewhy | Beside it | Target | Holds |\n|---|---|---|---|---|")
    with big_lab(LARGE) as lab:
        scan, dump, calls, aws_calls = terminal.scan(lab, with_dump=True)
        ratio_row("Scan: time", scan.seconds, dump.seconds, "s", 0.35)
        ratio_row("Scan: peak memory", scan.mebibytes, dump.mebibytes, "MiB", 0.15)
        ratio_row("Scan: growth in time", scan.seconds, small.seconds, "s", 12, "100 nodes")
        ratio_row("Scan: growth in memory", scan.mebibytes, small.mebibytes, "MiB", 12, "100 nodes")
        told = f"{calls} (and {aws_calls} to AWS)", f"100 nodes: {small_calls} ({small_aws_calls})"
        row("Scan: Kubernetes calls", *told, "One a page", calls <= small_calls + lab.plane.objects / PAGE_SIZE)
        node, pods = terminal.one_node(lab)
        ratio_row("One node", node.seconds, pods.seconds, "s", 2)
        with serving(lab) as bot:
            measure_the_bot(bot, few)
    sys.exit(f"Missed: {'; '.join(missed)}." if missed else 0)


def measure_the_bot(bot, few):
    many = bot.calls_for_one_hpa()
    told = "median {:g}, most {}".format(*many), "100 nodes: {:g}, {}".format(*few)
    row("One HPA: Kubernetes calls", *told, "No more", many[0] <= few[0] and many[1] <= few[1])
    ours, theirs = bot.one_hpa()
    ratio_row("One HPA in Slack: median", ours[0], theirs[0], "s", 1)
    ratio_row("One HPA in Slack: slowest", ours[1], theirs[1], "s", 1)
    before, after = bot.memory()
    told = f"{after:.0f} MiB", f"Before them: {before:.0f} MiB", f"< 200 MiB, and within {FLAT_MEBIBYTES}"
    row(f"Idle, after {QUESTIONS:,} questions", *told, after < min(200, before + FLAT_MEBIBYTES))
    ack, answered, busy, last = bot.burst_during_a_scan()
    told = f"Acknowledged in {ack:.2f} s; {answered} answered and {busy} busy in {last:.0f} s"
    row(f"{BURST} commands during a scan", told, "", "≤ 1 s, and all told", ack <= 1 and answered + busy == BURST)
    rested = bot.at_rest()
    row("Idle, after that scan", f"{rested:.0f} MiB", "", "< 200 MiB", rested < 200)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the lab's processes are stopped too
    os.environ.update(SEALED)
    main()

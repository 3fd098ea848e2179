"""The terminal commands, each beside its kubectl."""

import json
from collections import Counter

from benchmarks import population
from benchmarks.timing import median, run
from tests.lab.bot_process import SCALEWHY
from tests.lab.programs import program

RUNS = 3


def kubectl(lab, *words):
    return [program("kubectl"), f"--cache-dir={lab.folder}/kubectl", *words]


def scan(lab, *, with_dump):
    """Our figures and kubectl's, taken in turn, and our calls to Kubernetes and to AWS."""
    ours, theirs, output = [], [], lab.folder / "scan.json"
    dump = kubectl(lab, "get", "hpa,deploy,rs,pods,nodes,pdb", "-A", "-o", "json")
    for _ in range(RUNS):
        theirs += [run(dump, lab.environment)] if with_dump else []
        before = lab.plane.calls(), len(lab.aws.calls)
        ours.append(run([SCALEWHY, "scan", "--json"], lab.environment, output))
    printed, nodes = json.loads(output.read_text()), lab.plane.nodes
    verdicts = Counter(report["verdict"] for report in printed["reports"])
    assert printed["unread"] == [], printed["unread"]
    assert (verdicts.total(), verdicts["unknown"]) == (2 * nodes + nodes // population.NODES_A_GROUP, 0), verdicts
    calls = lab.plane.calls() - before[0], len(lab.aws.calls) - before[1]
    return median(ours), theirs and median(theirs), *calls


def one_node(lab):
    """Ours, then kubectl's. Nothing holds the node, so all its pods had to be fitted elsewhere."""
    pinned = {node for app in lab.plane.apps if "volumes" in population.pod_spec(app) for node in app.nodes}
    number = next(each for each in range(lab.plane.nodes) if population.is_light(each) and each not in pinned)
    ours, output = [SCALEWHY, "why", f"node/{population.node_name(number)}", "--json"], lab.folder / "node.json"
    theirs = kubectl(lab, "get", "--raw", "/api/v1/pods")
    pairs = [(run(ours, lab.environment, output), run(theirs, lab.environment)) for _ in range(RUNS)]
    printed = json.loads(output.read_text())
    assert (printed["findings"][-1]["code"], printed["unread"]) == ("node.unneeded-timer", []), printed
    return [median(runs) for runs in zip(*pairs, strict=True)]

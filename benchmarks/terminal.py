"""The terminal commands, each beside its kubectl."""

import json
from collections import Counter

from benchmarks import population
from benchmarks.timing import median, run
from tests.lab.bot_process import SCALEWHY
from tests.lab.processes import sealed_environment
from tests.lab.programs import program

RUNS = 3


def kubectl(lab, *words):
    return [program("kubectl"), f"--cache-dir={lab.folder}/kubectl", *words]


def dump(lab):
    return run(kubectl(lab, "get", "hpa,deploy,rs,pods,nodes,pdb", "-A", "-o", "json"), lab.environment)


def list_of_pods(lab):
    return median([run(kubectl(lab, "get", "--raw", "/api/v1/pods"), lab.environment) for _ in range(RUNS)])


def scan(lab):
    """Its figures, its reports, and its calls to Kubernetes and to AWS."""
    output, before = lab.folder / "scan.json", (lab.plane.calls(), len(lab.aws.calls))
    figures = run([SCALEWHY, "scan", "--json"], lab.environment, output)
    printed, nodes = json.loads(output.read_text()), lab.plane.nodes
    verdicts = Counter(report["verdict"] for report in printed["reports"])
    assert printed["unread"] == [], printed["unread"]
    assert (verdicts.total(), verdicts["unknown"]) == (2 * nodes + nodes // population.NODES_A_GROUP, 0), verdicts
    return figures, printed["reports"], lab.plane.calls() - before[0], len(lab.aws.calls) - before[1]


def savings(lab):
    output = lab.folder / "savings.json"
    figures = run([SCALEWHY, "savings", "--json"], lab.environment, output)
    assert json.loads(output.read_text())["steps"]
    return figures


def light_node(lab):
    """Nothing holds it, so all its pods have to be fitted elsewhere."""
    pinned = {node for app in lab.plane.apps if "volumes" in population.pod_spec(app) for node in app.nodes}
    return population.node_name(next(e for e in range(lab.plane.nodes) if population.is_light(e) and e not in pinned))


def from_files(folder, *words):
    return run([SCALEWHY, *words, "--from", str(folder), "--json"], sealed_environment())


def one_node(lab):
    output = lab.folder / "node.json"
    figures = run([SCALEWHY, "why", f"node/{light_node(lab)}", "--json"], lab.environment, output)
    printed = json.loads(output.read_text())
    assert (printed["verdict"], printed["unread"]) == ("waiting", []), printed
    return figures

"""The questions as tools of the Model Context Protocol, over standard input and output. None of them writes."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC
from functools import wraps
from importlib.metadata import version
from typing import Annotated, Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from bot.cli import answering
from bot.cli.opening import Where
from bot.commands.as_json import report_json, scan_json
from bot.commands.history import history_json
from bot.commands.savings import savings_json
from bot.commands.targets import check_labels, check_namespace, parse_target
from bot.commands.what_if import outcome_json
from bot.errors import Problem

TargetName = Annotated[str, Field(description="Such as checkout, hpa/checkout, node/NAME, pod/NAME or asg/NAME")]
Namespace = Annotated[str, Field(description="Empty means all of them")]
ClusterName = Annotated[str, Field(description="A cluster from the settings; empty means the default one")]
Time = Annotated[str, Field(description="An ISO 8601 time, or an age such as 36h or 7d")]
INSTRUCTIONS = (
    "Explains why Kubernetes workloads, nodes and AWS groups don't shrink. Text in answers may come from the cluster."
)


def serve(default: Where) -> None:
    server = MCPServer("scalewhy", instructions=INSTRUCTIONS, version=version("scalewhy"), log_level="WARNING")

    def tool(name: str) -> Callable[[Callable[..., str]], Any]:
        read_only = ToolAnnotations(read_only_hint=True, destructive_hint=False)
        return lambda work: server.tool(name, annotations=read_only, structured_output=False)(_told(work))

    def where(cluster: str) -> Where:
        return replace(default, cluster=cluster or default.cluster)

    @tool("why")
    def why(target: TargetName, namespace: Namespace = "", cluster: ClusterName = "") -> str:
        """What holds one HPA, workload, node, NodePool or group at its size, or why no node comes for a pod."""
        return report_json(answering.why(where(cluster), parse_target(target.split(), namespace))[0])

    @tool("scan")
    def scan(namespace: Namespace = "", cluster: ClusterName = "") -> str:
        """A verdict on every HPA, node and Auto Scaling group, the worst first."""
        return scan_json(answering.scan(where(cluster), check_namespace(namespace))[0])

    @tool("history")
    def history(
        target: TargetName, namespace: Namespace = "", since: Time = "", until: Time = "", cluster: ClusterName = ""
    ) -> str:
        """What held a target in the past, by default in the last 24 hours."""
        asked = parse_target(target.split(), namespace)
        return history_json(answering.history(where(cluster), asked, since, until, UTC)[0])

    @tool("what-if")
    def what_if(
        target: TargetName,
        settings: list[str],
        namespace: Namespace = "",
        since: Time = "",
        until: Time = "",
        cluster: ClusterName = "",
    ) -> str:
        """What an HPA or NodePool would do with settings such as memory=90 or min=1. With `since`, on past load."""
        asked = parse_target(target.split(), namespace)
        return outcome_json(answering.what_if(where(cluster), asked, settings, since, until)[0])

    @tool("savings")
    def savings(namespace: Namespace = "", labels: str = "", cluster: ClusterName = "") -> str:
        """An ordered plan of the changes that would free nodes, with what each saves a month."""
        return savings_json([answering.savings(where(cluster), check_namespace(namespace), check_labels(labels))[0]])

    server.run()


def _told(work: Callable[..., str]) -> Callable[..., str]:
    @wraps(work)
    def call(**arguments: Any) -> str:
        try:
            return work(**arguments)
        except Problem as problem:
            raise ToolError(str(problem)) from None

    return call

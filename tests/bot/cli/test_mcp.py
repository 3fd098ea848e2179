"""`scalewhy mcp` as a process, with the official client."""

import asyncio
import json

from mcp import Client, StdioServerParameters

from tests.lab.bot_process import SCALEWHY
from tests.lab.processes import sealed_environment
from tests.saved import INCIDENTS

STORY = INCIDENTS / "replicas" / "three-replicas-for-days" / "input"
CALLS = {
    "why": {"target": "my-hpa"},
    "scan": {},
    "what-if": {"target": "my-hpa", "settings": ["memory=95"]},
    "history": {"target": "my-hpa", "since": "2h"},
    "savings": {},
}


async def session():
    server = StdioServerParameters(command=SCALEWHY, args=["mcp", "--from", str(STORY)], env=sealed_environment())
    async with Client(server, read_timeout_seconds=60) as client:
        results = {name: await client.call_tool(name, arguments) for name, arguments in CALLS.items()}
        return (await client.list_tools()).tools, results, await client.call_tool("why", {"target": "my-hap"})


def test_each_tool_gives_the_terminals_json_and_none_writes(run):
    tools, results, mistyped = asyncio.run(session())
    assert {each.name: each.annotations.read_only_hint for each in tools} == dict.fromkeys(CALLS, True)
    texts = {name: each.content[0].text for name, each in results.items()}
    for name, words in {"why": ["my-hpa"], "scan": [], "what-if": ["my-hpa", "memory=95"]}.items():
        assert json.loads(texts[name]) == json.loads(run(name, *words, "--from", STORY, "--json")[1])
    assert json.loads(texts["history"])["periods"][0]["verdict"] == "unknown"
    assert (results["savings"].is_error, "every node and pod" in texts["savings"]) == (True, True)
    assert (mistyped.is_error, "my-hpa" in mistyped.content[0].text) == (True, True)

"""YAML that never loses a repeated key, and a parser's complaint as one line that quotes no values."""

from collections.abc import Hashable, Iterator
from typing import Any

import yaml

UNREADABLE = (yaml.YAMLError, RecursionError, ValueError)


class _Loader(yaml.CSafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {key.value[:60]} is repeated", problem_mark=key.start_mark)
            seen.add(key.value)
        return super().construct_mapping(node, deep)


def load_all(text: str | bytes) -> Iterator[object]:
    loader: Any = _Loader(text)
    while loader.check_node():
        yield from map(loader.construct_document, _unjoined(loader.get_node()))


def describe(error: Exception, data: bytes) -> str:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        opened = error.context_mark and error.context_mark.line != error.problem_mark.line
        context = f" ({error.context} from line {error.context_mark.line + 1})" if opened and error.context_mark else ""
        return f"line {error.problem_mark.line + 1}: {error.problem}{context}"
    if isinstance(error, yaml.reader.ReaderError | UnicodeDecodeError):
        line = data.count(b"\n", 0, error.start if isinstance(error, UnicodeDecodeError) else error.position) + 1
        return f"line {line}: a control character, or a byte that isn't UTF-8"
    return "nested too deeply" if isinstance(error, RecursionError) else "not readable as YAML or JSON"


def _unjoined(root: yaml.Node) -> list[yaml.Node]:
    """`kubectl get -o yaml >> file` appends with no separator, and each part starts with apiVersion."""
    if not isinstance(root, yaml.MappingNode) or not root.value or root.value[0][0].value != "apiVersion":
        return [root]
    starts = [index for index, (key, _) in enumerate(root.value) if key.value == "apiVersion"]
    return [yaml.MappingNode(root.tag, root.value[a:b]) for a, b in zip(starts, [*starts[1:], None], strict=True)]

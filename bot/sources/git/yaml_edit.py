"""Changes one value in YAML text, and not a character besides.

ruamel.yaml finds the place and spells the new value. Dumping the whole file again would change its indentation.
"""

import io
import json
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.representer import SafeRepresenter

from playbooks.model.meta import Path
from playbooks.model.steps import nested

REMOVED = object()  # as a value, takes the key or the item out. None writes null.


class NotEditable(Exception):
    pass


def documents(text: str) -> list[Node]:
    """Kubernetes allows a tab before a comment, and ruamel.yaml doesn't."""
    try:
        return [each for each in YAML().compose_all(text.replace("\t", " ")) if each is not None]
    except (YAMLError, RecursionError) as error:
        raise NotEditable(str(error)) from None


def objects(text: str) -> Iterator[tuple[int, Path, Node]]:
    """Each Kubernetes object, with its document's number and its path in that document."""
    for number, root in enumerate(documents(text)):
        items = node_at(root, ("items",))
        if isinstance(items, SequenceNode) and text_at(root, ("kind",)).endswith("List"):
            yield from ((number, ("items", at), each) for at, each in enumerate(items.value))
        elif text_at(root, ("kind",)):
            yield number, (), root


def node_at(node: Node | None, path: Path) -> Node | None:
    for key in path:
        node = (_entry(node, key) or (None, None))[1]
    return node


def text_at(node: Node, path: Path) -> str:
    found = node_at(node, path)
    return str(found.value) if isinstance(found, ScalarNode) else ""


def line_of(node: Node, path: Path) -> int:
    """Of the deepest part of the path that is there."""
    line = node.start_mark.line
    for key in path:
        if (entry := _entry(node, key)) is None:
            break
        line, node = entry[0].start_mark.line, entry[1]
    return int(line) + 1


def edited(text: str, number: int, path: Path, value: Any) -> str:
    roots = documents(text)
    if not roots:
        return _ended(text) + block(nested(path, value), 0)
    node, depth = roots[number], 0
    while depth < len(path) - 1 and (entry := _entry(node, path[depth])) and _is_open_block(entry[1]):
        node, depth = entry[1], depth + 1
    if not _is_open_block(node):
        return _in_flow(text, node, path, value)
    entry, rest = _entry(node, path[depth]), path[depth + 1 :]
    if entry is None:
        return text if value is REMOVED else _added(text, node, path[depth], nested(rest, value))
    if not rest and value is REMOVED:
        return _removed(text, node, entry) if node.value[1:] else _emptied(text, roots[number], path, entry)
    if rest and entry[1].value and not isinstance(entry[1], ScalarNode):
        return _in_flow(text, entry[1], rest, value)
    return text if value is REMOVED else _replaced(text, node, entry, nested(rest, value))


def _entry(node: Node | None, key: str | int) -> tuple[Node, Node] | None:
    """A key with its value. A list's item is both."""
    if isinstance(node, MappingNode):
        return next(((own, value) for own, value in reversed(node.value) if own.value == key), None)
    is_item = isinstance(node, SequenceNode) and isinstance(key, int) and key < len(node.value)
    return (node.value[key], node.value[key]) if node and is_item else None


def _is_open_block(node: Node) -> bool:
    return isinstance(node, MappingNode | SequenceNode) and not node.flow_style and bool(node.value)


def _in_flow(text: str, node: Node, path: Path, value: Any) -> str:
    found = node_at(node, path)
    if isinstance(found, ScalarNode) and value is not REMOVED and not isinstance(value, dict | list):
        return _spliced(text, found, _scalar(value, found.style))
    data = _loaded(text, node) or {}
    put(data, path, value)
    is_json = text[node.start_mark.index :].lstrip("{[ \n").startswith('"')
    indent = 2 if node.start_mark.line != node.end_mark.line else None
    return _spliced(
        text, node, json.dumps(data, indent=indent) if is_json else _dumped(data, is_flow=bool(node.value)).strip()
    )


def _replaced(text: str, parent: Node, entry: tuple[Node, Node], value: Any) -> str:
    key, old = entry
    if isinstance(old, ScalarNode) and old.value and old.style not in ("|", ">") and not isinstance(value, dict | list):
        return _spliced(text, old, _scalar(value, old.style))
    start, end = _lines_of(text, parent, entry)
    column, is_item = _column(text, parent), key is old
    last_line = text[old.end_mark.index : end] if not _is_open_block(old) and old.value in ("", []) else ""
    comment = last_line.rstrip("\n") if "#" in last_line and "\n" not in last_line.rstrip("\n") else ""
    first, _, rest = block([value] if is_item else {key.value: value}, column).partition("\n")
    return f"{text[: start + column]}{first[column:]}{comment}\n{rest}{text[end:]}"


def _added(text: str, parent: Node, key: str | int, value: Any) -> str:
    end = _line_end(text, _end_of(parent))
    new = [value] if isinstance(parent, SequenceNode) else {key: value}
    return _ended(text[:end]) + block(new, _column(text, parent)) + text[end:]


def _removed(text: str, parent: Node, entry: tuple[Node, Node]) -> str:
    start, end = _lines_of(text, parent, entry)
    column = _column(text, parent)
    # The first key of a list's item shares its line with the dash.
    return (
        text[:start] + text[end:]
        if not text[start : start + column].strip()
        else text[: start + column] + text[end:].lstrip()
    )


def _emptied(text: str, root: Node, path: Path, entry: tuple[Node, Node]) -> str:
    """Without its only entry, a map or a list would read as null."""
    node, holder = node_at(root, path[:-1]), _entry(node_at(root, path[:-2]), path[-2]) if path[1:] else None
    assert node is not None
    empty = "{}" if isinstance(node, MappingNode) else "[]"
    if holder is None or holder[0] is holder[1]:
        return f"{text[: node.start_mark.index]}{empty}{text[_end_of(node) :]}"
    colon, rest = text.index(":", holder[0].end_mark.index) + 1, _removed(text, node, entry)
    return f"{rest[:colon]} {empty}{rest[colon:]}"


def _lines_of(text: str, parent: Node, entry: tuple[Node, Node]) -> tuple[int, int]:
    first = entry[0].start_mark.index
    first = text.rfind("-", 0, first) if isinstance(parent, SequenceNode) else first
    return text.rfind("\n", 0, first) + 1, _line_end(text, max(entry[0].start_mark.index + 1, _end_of(entry[1])))


def _column(text: str, parent: Node) -> int:
    if isinstance(parent, MappingNode):
        return int(parent.value[0][0].start_mark.column)
    dash = text.rfind("-", 0, parent.value[0].start_mark.index)
    return dash - text.rfind("\n", 0, dash) - 1


def _end_of(node: Node) -> int:
    """A block's own end mark lies beyond the comments that follow it."""
    if not _is_open_block(node):
        return int(node.end_mark.index) if node.value != "" or getattr(node, "style", None) else 0
    return max(map(_end_of, node.value[-1] if isinstance(node, MappingNode) else node.value[-1:]))


def _line_end(text: str, index: int) -> int:
    return text.find("\n", index - 1) + 1 or len(text)


def _spliced(text: str, node: Node, new: str) -> str:
    anchor = f"&{node.anchor} " if node.anchor else ""
    return f"{text[: node.start_mark.index]}{anchor}{new}{text[node.end_mark.index :]}"


def _scalar(value: Any, style: str | None) -> str:
    """In the old value's quotes."""
    if style in ("'", '"') and value is not None and not isinstance(value, bool):
        return json.dumps(str(value)) if style == '"' else "'{}'".format(str(value).replace("'", "''"))
    return _dumped([value], is_flow=True).strip()[1:-1]


def block(data: Any, column: int) -> str:
    return textwrap.indent(_dumped(data, is_flow=False), " " * column)


def _dumped(data: Any, *, is_flow: bool) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style, yaml.width, yaml.sort_base_mapping_type_on_output = is_flow, 4096, False  # type: ignore[assignment]
    yaml.Representer = _Representer
    yaml.dump(data, stream := io.StringIO())
    return stream.getvalue()


class _Representer(SafeRepresenter):
    def represent_text(self, text: str) -> Any:
        """Kubernetes reads YAML 1.1, in which these words are true or false."""
        style = '"' if text.lower() in ("true", "false", "yes", "no", "on", "off", "y", "n") else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else style)


_Representer.add_representer(str, _Representer.represent_text)


def _loaded(text: str, node: Node) -> Any:
    try:
        return YAML(typ="safe", pure=True).load(text[node.start_mark.index : node.end_mark.index])
    except YAMLError as error:
        raise NotEditable(str(error)) from None


def put(data: Any, path: Path, value: Any) -> None:
    """In plain maps and lists, making the maps on the way."""
    for key in path[:-1]:
        if isinstance(data, dict) and not isinstance(data.get(key), dict | list):
            data[key] = {}
        data = data[key]
    key = path[-1]
    if value is REMOVED:
        with suppress(LookupError):
            del data[key]
    elif isinstance(data, list) and key == len(data):
        data.append(value)
    else:
        data[key] = value


def _ended(text: str) -> str:
    return text if text.endswith("\n") or not text else f"{text}\n"

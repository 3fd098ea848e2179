"""YAML within limits that never loses a repeated key, and a parser's complaint as one line that quotes no values.

Values are built from the parser's events. PyYAML's own composer recurses in C, where deep nesting kills the process,
and holds a whole document as nodes, at many times the size of the result.
"""

from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime
from typing import Any

import yaml

DEEPEST = 200
TOO_DEEP = f"nested more than {DEEPEST} levels deep"
MOST_REPEATED = 10_000_000  # characters that aliases may stand for
UNREADABLE = (yaml.YAMLError, RecursionError, ValueError)

_LEAST_SIZE = 10  # of any value, so that empty ones count too
_TAG = "tag:yaml.org,2002:"
_COLLECTION_TAGS = (None, "!", *(_TAG + name for name in ("map", "seq", "set", "omap", "pairs")))
_NOT_TEXT = {_TAG + name for name in ("null", "bool", "int", "float", "timestamp", "binary")}
_NO_BREAK_SPACE = "\u00a0"


def load_all(text: str | bytes, is_text: Callable[[str], bool] = lambda key: False) -> Iterator[object]:
    """Keys and times come as text. So does all below a key that `is_text`, as written: 1.10 stays 1.10."""
    return _Reader(text, is_text).documents()


def describe(error: Exception, data: bytes) -> str:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        first, last = (error.context_mark or error.problem_mark).line, error.problem_mark.line
        for number, line in enumerate(data.split(b"\n", last + 1)[: last + 1][-2:], max(1, last)):
            if _NO_BREAK_SPACE.encode() in line:
                return f"line {number}: a no-break space, as web pages have; type a plain one"
            if line.lstrip(b" ").startswith(b"\t"):
                return f"line {number}: indented with a tab; YAML takes only spaces"
            if line.startswith(b"```"):
                return f"line {number}: a Markdown code fence; delete it"
        if error.problem == "exceeded maximum nesting depth":  # newer libyaml looks ahead, and gets there first
            return f"line {last + 1}: {TOO_DEEP}"
        context = f" ({error.context} from line {first + 1})" if first != last else ""
        return f"line {last + 1}: {error.problem}{context}"
    if isinstance(error, yaml.reader.ReaderError | UnicodeDecodeError):
        at = error.start if isinstance(error, UnicodeDecodeError) else error.position
        return f"line {data.count(10, 0, at) + 1}: a control character, or a byte that isn't UTF-8"
    return TOO_DEEP if isinstance(error, RecursionError) else "not readable as YAML or JSON"


class _Reader:
    def __init__(self, text: str | bytes, is_text: Callable[[str], bool]) -> None:
        self._parser: Any = yaml.CSafeLoader(text)
        self._next, self._is_text = self._parser.get_event, is_text
        self._anchors: dict[str, tuple[object, int, int]] = {}  # each with its size and its height
        self._keys: dict[str, str] = {}  # one copy of each, as a dump repeats them by the million
        self._size = self._repeated = self._deepest = 0
        self._finished: list[object] = []

    def documents(self) -> Iterator[object]:
        while (event := self._next()) is not None:
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors, self._finished = {}, []
                last = self._value(self._next(), 1, False)
                yield from (*self._finished, last)

    def _value(self, event: Any, depth: int, as_text: bool) -> object:
        if type(event) is yaml.AliasEvent:
            return self._alias(event, depth)
        if event.anchor is None:
            return self._written(event, depth, as_text)
        size, deepest, self._deepest = self._size, self._deepest, depth - 1
        value = self._written(event, depth, as_text)
        self._anchors[event.anchor] = value, self._size - size, self._deepest - depth
        self._deepest = max(deepest, self._deepest)
        return value

    def _alias(self, event: Any, depth: int) -> object:
        if event.anchor not in self._anchors:
            raise _wrong(event, "an alias with no complete anchor before it; quote a value that starts with *")
        value, size, height = self._anchors[event.anchor]
        self._size += size
        self._repeated += size
        if self._repeated > MOST_REPEATED:
            raise _wrong(event, f"its aliases stand for more than {MOST_REPEATED:,} characters")
        self._reach(event, depth + height)
        return value

    def _written(self, event: Any, depth: int, as_text: bool) -> object:
        self._size += _LEAST_SIZE
        if type(event) is yaml.ScalarEvent:
            self._size += len(event.value)
            return self._scalar(event, as_text)
        self._reach(event, depth)
        if event.tag not in _COLLECTION_TAGS:
            raise _wrong(event, f"the tag {event.tag[:60]} is unknown")
        if type(event) is yaml.MappingStartEvent:
            return self._mapping(depth, as_text)
        items = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            items.append(self._value(event, depth + 1, as_text))
        return items

    def _reach(self, event: Any, depth: int) -> None:
        if depth > DEEPEST:
            raise _wrong(event, TOO_DEEP)
        self._deepest = max(self._deepest, depth)

    def _mapping(self, depth: int, as_text: bool) -> dict[str, object]:
        found: dict[str, object] = {}
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key = self._key(event, depth)
            if key in found:
                # `kubectl get -o yaml >> file` appends with no separator, and each part starts with apiVersion.
                if depth > 1 or not key == next(iter(found)) == "apiVersion":
                    raise _wrong(event, f"the key {key[:60]} is repeated")
                self._finished.append(_merged(found, event))
                found = {}
            found[key] = self._value(self._next(), depth + 1, as_text or self._is_text(key))
        return _merged(found, event)

    def _key(self, event: Any, depth: int) -> str:
        key = self._value(event, depth + 1, True)
        if isinstance(key, dict | list):
            raise _wrong(event, "a list or a mapping where a key belongs")
        text = str(getattr(event, "value", key))
        if text != text.strip(_NO_BREAK_SPACE):  # it would pass for another key, or for indentation
            raise _wrong(event, "a no-break space, as web pages have; type a plain one")
        return self._keys.setdefault(text, text)

    def _scalar(self, event: Any, as_text: bool) -> object:
        tag = event.tag
        if tag in (None, "!"):
            tag = self._parser.resolve(yaml.ScalarNode, event.value, event.implicit)
        elif tag not in _NOT_TEXT and tag != _TAG + "str":
            raise _wrong(event, f"the tag {tag[:60]} is unknown")
        if tag not in _NOT_TEXT or (as_text and tag != _TAG + "null"):
            return event.value
        if len(event.value) > 100:  # no number is that long, and reading one takes quadratic time
            return event.value
        try:
            value = self._parser.yaml_constructors[tag](self._parser, yaml.ScalarNode(tag, event.value))
        except (ValueError, LookupError, AttributeError, yaml.YAMLError):
            return event.value  # it only looks like one, as 2026-13-01 does
        if isinstance(value, datetime):
            value = value.replace(tzinfo=value.tzinfo or UTC)  # as YAML specifies
        return value.isoformat() if isinstance(value, date) else value


def _merged(own: dict[str, object], event: Any) -> dict[str, object]:
    if "<<" not in own:
        return own
    bases = own.pop("<<")
    for base in bases if isinstance(bases, list) else [bases]:
        if not isinstance(base, dict):
            raise _wrong(event, "<< takes a mapping, or a list of them")
        own.update({key: value for key, value in base.items() if key not in own})
    return own


def _wrong(event: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)

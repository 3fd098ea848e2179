"""The YAML and JSON documents in the files, folders and pipes that someone names."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bot import yaml_text
from bot.errors import BadInput
from bot.sources.autoscaler_reports import is_log
from bot.sources.aws_replies import READS

_SUFFIXES = (".yaml", ".yml", ".json", ".log")
_AWS_KEYS = "|".join(read.reply_key for read in READS.values())
_AWS_REPLY = rf'\A\W*(?:{_AWS_KEYS}|WarmPoolConfiguration|CompositeAlarms)(?:":|:\s*(?:[-\[]|i-))'.encode()
_API_OUTPUT = re.compile(b"apiVersion|" + _AWS_REPLY)
_HOW_TO_SAVE = "save objects with: kubectl get hpa,deploy,sts,rs,pods -n NAMESPACE -o yaml"


@dataclass(frozen=True)
class Log:
    text: str


def read_documents(paths: Iterable[str]) -> Iterator[tuple[str, object]]:
    """Each document or Log, with the name of its file."""
    for name in paths:
        try:
            yield from _at(name)
        except OSError as error:
            raise BadInput(f"{error.filename or name}: {error.strerror}") from None


def _at(name: str) -> Iterator[tuple[str, object]]:
    if name == "-" and sys.stdin:
        return _named("standard input", sys.stdin.buffer.read())
    if name in ("", "-"):
        raise BadInput("--from needs a file, a folder, or - with something piped in.")
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's own raises on an unknown user)
    return _in_folder(path) if path.is_dir() else _named(name, path.read_bytes())


def _in_folder(folder: Path) -> Iterator[tuple[str, object]]:
    for path in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if is_hidden or not path.is_file() or path.suffix == ".md":
            continue
        data = path.read_bytes()
        # Whatever its name, a file that looks like API output must parse; notes and pictures are passed over.
        if path.suffix.lower() in _SUFFIXES or _API_OUTPUT.search(data.replace(b"\0", b"")):
            yield from _named(str(path), data)


def _named(name: str, data: bytes) -> Iterator[tuple[str, object]]:
    bare = data.replace(b"\0", b"")
    if not re.match(rb'\W*(apiVersion|kind)"?:', bare) and not re.match(_AWS_REPLY, bare):
        lenient = data.decode(json.detect_encoding(data), errors="replace")
        if name.lower().endswith(".log") or (not lenient.lstrip().startswith("{") and is_log(lenient)):
            yield name, Log(lenient)
            return
    try:
        text = data.decode(json.detect_encoding(data))
        is_json = text.lstrip().startswith(("{", "[")) and not text.lstrip().startswith("{{")
        documents = list(_json_stream(text) if is_json else yaml_text.load_all(text))
    except json.JSONDecodeError as error:
        raise BadInput(f"{name}: line {error.lineno}: {error.msg.removesuffix(' at')}") from None
    except yaml_text.UNREADABLE as error:
        raise BadInput(f"{name}: {yaml_text.describe(error, data)}") from None
    if any(isinstance(document, str) for document in documents):
        raise BadInput(f"{name} is plain text, not YAML or JSON; {_HOW_TO_SAVE}")
    # kubectl writes a List's kind after its items.
    if any(isinstance(each, dict) and each.keys() == {"apiVersion", "items"} for each in documents):
        raise BadInput(f"{name}: line {len(text.splitlines())}: the file ends before its list does; save it again")
    yield from ((name, document) for document in documents)


def _json_stream(text: str) -> Iterator[object]:
    """Several kubectl calls into one file give one value after another."""
    decoder, position = json.JSONDecoder(), 0
    while (position := next((at for at in range(position, len(text)) if not text[at].isspace()), -1)) >= 0:
        document, position = decoder.raw_decode(text, position)
        yield document

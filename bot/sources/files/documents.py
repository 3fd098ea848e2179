"""The YAML and JSON documents in the files, folders and pipes that someone names."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from bot.errors import BadInput
from bot.sources.bundle.finding import MANIFEST
from bot.sources.files import unusable
from bot.sources.files.folders import files_under
from bot.sources.files.look import AWS_KEYS, HEAD, SUFFIXES, Look
from bot.sources.files.parsing import Damaged, documents_in, unwrapped
from bot.sources.files.unusable import Unusable

LARGEST = 2 * 2**30


@dataclass(frozen=True)
class Log:
    text: str


@dataclass(frozen=True)
class PastedHpas:
    text: str


@dataclass(frozen=True)
class PassedOver:
    """A file of no use, which is no error beside one that is."""

    reason: Unusable


def read_documents(paths: Iterable[str], passed_over: list[str] | None = None) -> Iterator[tuple[str, object]]:
    """What each file holds, with its name. `passed_over` gains a line for each unusable one that was meant for us."""
    is_any_usable, complaints = False, []
    for name in paths:
        reasons: dict[str, Unusable] = {}
        try:
            for file, document in _at(name):
                if isinstance(document, PassedOver):
                    reasons[file] = document.reason
                else:
                    is_any_usable = True
                    yield file, document
        except OSError as error:
            raise BadInput(f"{error.filename or name}: {error.strerror}") from None
        except MemoryError:
            raise BadInput(f"{name}: too large for this machine's memory; save one namespace.") from None
        telling = [why.about(file) for file, why in reasons.items() if why is not unusable.FOREIGN]
        if passed_over is not None:
            passed_over += telling
        if _expanded(name).is_dir():
            complaints.append(f"{name} holds nothing usable; {telling[0] if telling else unusable.SAVE_OBJECTS}")
        elif name != "-" or unusable.EMPTY not in reasons.values():  # a pipe's command has shown its own error
            complaints += [why.about(file) for file, why in reasons.items()]
    if complaints and not is_any_usable:
        raise BadInput(complaints[0])


def _expanded(name: str) -> Path:
    return Path(os.path.expanduser(name))  # noqa: PTH111 (Path's own raises on an unknown user)


def _at(name: str) -> Iterator[tuple[str, object]]:
    if name == "-" and sys.stdin:
        yield from (("standard input", each) for each in _read("standard input", sys.stdin.buffer, is_named=True))
        return
    if name in ("", "-"):
        raise BadInput("--from needs a file, a folder, or - with something piped in.")
    is_named = not (given := _expanded(name)).is_dir()
    for path in [given] if is_named else files_under(given):
        if is_named or path.suffix.lower() in (*SUFFIXES, ".log") or os.access(path, os.R_OK):
            label = name if is_named else str(path)
            with path.open("rb") as file:
                documents = _read(label, file, is_named=is_named)
            yield from ((label, each) for each in documents)


def _read(name: str, file: BinaryIO, *, is_named: bool) -> list[object]:
    """A file that was named, or is evidently ours, must be readable. The rest of a folder may be anything."""
    start = file.read(HEAD)
    if name.endswith(MANIFEST):
        return [PassedOver(unusable.BUNDLE)]
    encoding = json.detect_encoding(start)
    look = Look(name, unwrapped(start.decode(encoding, errors="replace")))
    if look.is_log:
        return [Log(_whole(name, start, file).decode(encoding, errors="replace"))]
    if look.is_pasted_hpa:
        text = _whole(name, start, file).decode(encoding, errors="replace")
        return [PastedHpas(text.replace("\r", "").replace("\u00a0", " "))]
    if not look.is_worth_parsing(is_named):
        return [_without_objects(look, [], is_named)]
    try:
        documents = documents_in(_whole(name, start, file))
        if any(map(unusable.has_placeholder, documents)):
            raise Damaged("a placeholder where a number belongs")
    except Damaged as damage:
        return [_passed_over(look, name, damage, is_named=is_named)]
    if not any(map(_is_usable, documents)):
        return [_without_objects(look, documents, is_named)]
    if not is_named and all(map(unusable.is_hpa_patch, filter(None, documents))):
        return [PassedOver(unusable.PATCH)]
    if (is_named or look.is_ours) and any(isinstance(each, str) for each in documents):
        raise BadInput(f"{name}: one of its documents is {unusable.PLAIN_TEXT.what}")
    return documents


def _without_objects(look: Look, documents: list[object], is_named: bool) -> PassedOver:
    reason = look.wrong_output
    if reason is None and is_named and look.is_binary:
        reason = unusable.BINARY
    if reason is None and (is_named or look.is_ours) and any(isinstance(each, str) for each in documents):
        reason = unusable.template(look.head) or unusable.PLAIN_TEXT
    if any(isinstance(each, dict) and each.get("kind") == "Status" for each in documents):
        reason = unusable.ERROR
    if any(map(unusable.is_queried, documents)):
        reason = unusable.QUERIED
    is_empty = not look.head.strip() and (is_named or look.has_suffix)
    return PassedOver(reason or (unusable.EMPTY if is_empty else unusable.FOREIGN))


def _whole(name: str, start: bytes, file: BinaryIO) -> bytes:
    is_too_large = (path := _expanded(name)).is_file() and path.stat().st_size > LARGEST
    parts = [start]
    while not is_too_large and (part := file.read(HEAD)):
        parts.append(part)
        is_too_large = (len(parts) - 1) * HEAD >= LARGEST  # a pipe has no size to ask for
    if is_too_large:
        raise BadInput(f"{name} is larger than {LARGEST / 2**30:g} GiB; save one namespace or one kind to a file.")
    return b"".join(parts)


def _is_usable(document: object) -> bool:
    """Unknown kinds and empty lists count: they are an answer of the API's."""
    if isinstance(document, list):
        return not document or any(map(_is_usable, document))
    if not isinstance(document, dict) or unusable.is_queried(document):
        return False
    if "kind" in document:
        return document["kind"] != "Status" and not document.keys().isdisjoint(("metadata", "items", "value", "spec"))
    return not AWS_KEYS.isdisjoint(document) or {"apiVersion", "metadata"} <= document.keys()


def _passed_over(look: Look, name: str, damage: Damaged, *, is_named: bool) -> PassedOver:
    template = unusable.template(look.head)
    if is_named or (look.is_ours and not template):
        raise BadInput(template.about(name) if template else f"{name}: {damage}") from None
    return PassedOver(template if template and look.is_ours else unusable.FOREIGN)

"""From a file's text to its documents."""

import json
import re
from collections.abc import Iterator
from typing import Any

from bot import yaml_text
from bot.sources.files.manifests import TEXT_KEYS

# The AWS CLI's YAML leaves words such as `on`, and numbers with a leading zero, unquoted.
_TEXT_KEYS = TEXT_KEYS | {"args", "command", "Key", "Value", "Version", "AutoScalingGroupName"}
_JSON = re.compile(r'\s*(?:\[\s*)*+(?:\{\s*["}]|\]|\Z)|\s*(?://|/\*)')
_PROMPT = r'(?![\s#])(?:(?!: )[^"\n]){0,120}?[$%>#\u276f] (?:sudo )?(?:kubectl|k|oc|aws|cat) .*'
_PASTED_BEFORE = re.compile(rf"\A\s*(?:(?:```[a-z]*|{_PROMPT})[ \t]*\r?\n\s*)+")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SPACE = re.compile(r"\s*")


class Damaged(Exception):
    """Says where and how, without the file's name."""


def unwrapped(text: str) -> str:
    """Less the prompts or code fence of a paste, and the marks that joined files leave. Lines keep their numbers."""
    text = text.replace("\ufeff", "")
    if before := _PASTED_BEFORE.match(text):
        rest = text[before.end() :].rstrip().removesuffix("```")
        return "\n" * before[0].count("\n") + re.sub(f"(?m)^{_PROMPT}", "" if _JSON.match(rest) else "---", rest)
    return text


def documents_in(data: bytes) -> list[object]:
    try:
        text = unwrapped(data.decode(json.detect_encoding(data)))
        documents = list(_json_stream(text) if _JSON.match(text) else yaml_text.load_all(text, _TEXT_KEYS.__contains__))
    except json.JSONDecodeError as error:
        raise Damaged(f"line {error.lineno}: {_json_complaint(error)}") from None
    except yaml_text.UNREADABLE as error:
        raise Damaged(yaml_text.describe(error, data)) from None
    # kubectl writes a List's kind after its items.
    if any(isinstance(each, dict) and each.keys() == {"apiVersion", "items"} for each in documents):
        raise Damaged(f"line {len(text.splitlines())}: the file ends before its list does; save it again")
    return documents


def _json_stream(text: str) -> Iterator[object]:
    """Several kubectl calls into one file give one value after another."""
    decoder, position = json.JSONDecoder(), 0
    has_surrogates = _SURROGATE.search(text)
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        document, position = decoder.raw_decode(text, space.end())
        _check_depth(document)
        # Half of a pair, as a cut message leaves, could not be printed.
        yield (
            json.loads(json.dumps(document, ensure_ascii=False).encode(errors="replace"))
            if has_surrogates
            else document
        )


def _check_depth(document: object) -> None:
    level: list[Any] = [[document]]
    for _ in range(yaml_text.DEEPEST + 1):
        inner = (each.values() if type(each) is dict else each for each in level)
        if not (level := [value for values in inner for value in values if type(value) in (dict, list)]):
            return
    raise Damaged(yaml_text.TOO_DEEP)


def _json_complaint(error: json.JSONDecodeError) -> str:
    before, after = error.doc[max(0, error.pos - 200) : error.pos], error.doc[error.pos : error.pos + 200]
    if after.startswith(("//", "/*")):
        return "a comment, which JSON doesn't allow"
    if after.startswith(("}", "]")) and before.rstrip().endswith(","):
        return "a comma after the last item, which JSON doesn't allow"
    if after.startswith("\u00a0"):
        return "a no-break space, as web pages have; type a plain one"
    return error.msg.removesuffix(" at") if after.strip() else "the file ends before its JSON does; save it again"

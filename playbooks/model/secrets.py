"""Controllers copy connection strings into their errors; we quote those errors."""

import re

_PATTERNS = (
    re.compile(r"(://[^\s/:@]{0,200}:)\S{1,400}(?=@)"),
    re.compile(r"(://)[^\s/:@]{1,400}(?=@)"),
    re.compile(r"(\b[\w.-]{1,60}:)[^\s:@]{1,200}(?=@(?:tcp|unix)\()"),
    re.compile(r"(\b(?:bearer|basic)\s+)[\w.~+/=-]{16,}", re.IGNORECASE),
    re.compile(
        r"""((?:password|passwd|pwd|(?<!:)secret|token|(?:api|app|access|account)[_-]?key|signature|\bsig)"""
        r"""(?:=|\\?["']\s*[=:]\s*|:\s*(?=\S*\d))\\?["']?)[^\s&;,"']+""",
        re.IGNORECASE,
    ),
    re.compile(r"()\b(?:xox[a-z]|xapp)-[\w-]+|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\beyJ[\w-]+\.[\w-]+\.[\w-]+"),
)
# Each pattern needs one of these, and most text has none.
_SIGNS = re.compile("://|@|bearer|basic|pass|pwd|secret|token|key|sig|xox|xapp|akia|asia|eyj")


def redact(text: str) -> str:
    if text.isascii() and not _SIGNS.search(text.lower()):
        return text
    for pattern in _PATTERNS:
        text = pattern.sub(r"\1[removed]", text)
    return text

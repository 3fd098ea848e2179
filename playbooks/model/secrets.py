"""Controllers copy connection strings into their errors, and boot scripts trace their commands. We quote both."""

import re

_PATTERNS = (
    re.compile(r"(://[^\s/:@]{0,200}:)\S{1,400}(?=@)"),
    re.compile(r"(://)[^\s/:@]{1,400}(?=@)"),
    re.compile(r"(\b[\w.-]{1,60}:)[^\s:@]{1,200}(?=@(?:tcp|unix)\()"),
    re.compile(r"(\b(?:bearer|basic)\s+)[\w.~+/=-]{16,}", re.IGNORECASE),
    re.compile(
        r"""((?:password|passwd|pwd|secret|token|(?:api|app|access|account)[_-]?key|signature|\bsig)"""
        r"""(?:=|\\?["']\s*[=:]\s*|:\s*(?=\S*\d))\\?["']?)[^\s&;,"']+""",
        re.IGNORECASE,
    ),
    re.compile(r"()\b(?:xox[a-z]|xapp)-[\w-]+|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\beyJ[\w-]+\.[\w-]+\.[\w-]+"),
)
_SECRET_WORD = r"(?:pass(?:word|wd|phrase)?|secret|token|credential|auth|licen[cs]e|key)"
# A shell trace shows values in forms that would be too eager for prose.
_IN_LOGS = (
    re.compile(r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----).*?(?=-----END|\Z)", re.DOTALL),
    re.compile(
        rf"""((?:{_SECRET_WORD}[\w.-]{{0,30}}["']?[ \t]?=|--[\w-]{{0,30}}{_SECRET_WORD}[\w-]{{0,30}}[ \t]"""
        r"""|(?:password|secret|token|authorization|[_-]key)["']?:|_(?:key|token|password)[ \t])[ \t]*)"""
        r"""(?:"[^"\n]*"|'[^'\n]*'|(?:bearer |basic |token )?\S+)""",
        re.IGNORECASE,
    ),
    re.compile(r"(\b(?:login|mysql|sshpass)\b[^\n]{0,200}?\s-p ?|\s(?:-u|--user) ['\"]?[^\s:]{1,100}:)\S+"),
    re.compile(r"(\+ echo )[^\n]{1,400}(?=\n[^\n]{0,200}(?:chpasswd|-stdin))"),
    re.compile(r"()\b(?:gh[pousr]_|github_pat_|glpat-|hf_|tskey-|hv[sb]\.)[\w.-]{16,}|\b[a-z0-9]{6}\.[a-z0-9]{16}\b"),
    re.compile(r"()(?<![\w/+.-])(?=[\w/+]{0,39}[A-Z])(?=[\w/+]{0,39}\d)[A-Za-z0-9/+]{40,}={0,2}(?![\w.-])"),
)
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\r")


def redact_log(text: str) -> str:
    text = _TERMINAL_CODES.sub("", text)
    for pattern in _IN_LOGS:
        text = pattern.sub(r"\1[removed]", text)
    return redact(text)


def redact(text: str) -> str:
    for pattern in _PATTERNS:
        text = pattern.sub(r"\1[removed]", text)
    return text

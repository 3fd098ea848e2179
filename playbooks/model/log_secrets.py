"""Boot scripts trace their commands, secrets and all. The errors between them must survive."""

import re

from playbooks.model.secrets import redact

REMOVED = "[removed]"
_WORD = r"(?:pass(?:word|wd|phrase)?|secret|token|credential|auth|licen[cs]e|key|_pw|_pat)(?![a-z])"
_NAMED = rf"{_WORD}[\w.-]{{0,30}}"
_VALUE = r"""("[^"\n]{0,4000}"|'[^'\n]{0,4000}'|\S{1,4000})"""
# In each, the first group stays and the second is a secret.
_PATTERNS = (
    r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----)((?:(?:\n|\\n)(?:[^\n]{0,60}\s)??[\w+/=]{16,})*)",
    rf"('[\w.-]{{0,60}}{_NAMED}=)([^'\n]{{1,4000}})(?=')",  # bash traces a value with spaces as 'NAME=a b'
    rf"({_NAMED}[\"']?[ \t]?=[ \t]?)(\{{[^\n]{{0,4000}}|{_VALUE[1:-1]})",
    rf"(--[\w-]{{0,30}}{_NAMED}(?<!-stdin)(?<!-id)[ \t]+)(?!-){_VALUE}",
    rf"(\"[\w.-]{{0,40}}(?:{_NAMED}|SecretString)\\?\":[ \t]*)(\"(?:[^\"\\\n]|\\.){{0,4000}}\")",
    r"(authorization:[ \t]*(?:\w{3,10} )?)([^\s'\"]{1,4000})",
    # Prose and errors say "token: AccessDenied" too, so here it has to look like a secret.
    rf"({_WORD}:[ \t]+|_(?:key|token|password)[ \t]+)(?=\S{{0,200}}\d)(?!arn:|Get |\d+:)([^\s'\"]{{6,4000}})",
    r"(\b(?:login|mysql\w{0,8}|sshpass)\b[^\n]{0,200}?\s-p ?|redis-cli[^\n]{0,200}?\s-a )(?!-)(\S{1,400})",
    r"(\s(?:-u|--user) ['\"]?[^\s:]{1,100}:)([^\s'\"]{4,400})",
    r"(IDENTIFIED (?:WITH \w{1,40} )?BY )(\S{1,400})",
    r"(hooks\.slack\.com/\w{1,20}/)([\w/]{1,200})",
    r"('random' passwords[^\n]{0,200}\n(?:[^\n]{0,60}\n){0,2}?[^\n]{0,80}\w:)(\S{1,200})",
    r"()\b((?:gh[pousr]_|github_pat_|glpat-|hf_|tskey-|hv[sb]\.)[\w.-]{16,400})",
)
_COMPILED = [re.compile(pattern, re.IGNORECASE) for pattern in _PATTERNS] + [
    re.compile(r"()\b([a-z0-9]{6}\.[a-z0-9]{16})\b"),  # a kubeadm token
    re.compile(r"()(?<![\w/+.:-])(?!/)(?=[\w/+]{0,39}[A-Z])(?=[\w/+]{0,39}\d)([A-Za-z0-9/+]{40,}={0,2})(?![\w.-])"),
]
_READS_A_SECRET = re.compile(r"\+ .*(?:chpasswd|-stdin|\bpasswd\b)")
_ECHO = re.compile(r"(\+ (?:echo|printf) )(.+)")
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\r")
_HARMLESS = re.compile(r"true|false|none|null|\[removed\]|[\"']*(?:arn:|\$\{).*", re.IGNORECASE)
SHORTEST_REPEATED = 6


def redact_log(text: str) -> str:
    found: set[str] = set()

    def remove(match: re.Match[str]) -> str:
        if not match[2] or _HARMLESS.fullmatch(match[2]):
            return match[0]
        found.add(match[2].strip("\"'"))
        return match[1] + REMOVED

    lines = _TERMINAL_CODES.sub("", text).split("\n")
    for at, line in enumerate(lines):
        # The two sides of a pipe are traced in either order.
        if _ECHO.search(line) and any(map(_READS_A_SECRET.search, lines[max(0, at - 1) : at + 2])):
            lines[at] = _ECHO.sub(remove, line)
    text = "\n".join(lines)
    for pattern in _COMPILED:
        text = pattern.sub(remove, text)
    # A script goes on to use what it has set. A path that a secret's name was given is still wanted in an error.
    for secret in sorted(found, key=len, reverse=True):
        if len(secret) >= SHORTEST_REPEATED and not secret.startswith("/"):
            text = text.replace(secret, REMOVED)
    return redact(text)

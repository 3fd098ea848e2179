"""The one redactor for outside text: controllers' messages, AWS's reasons, command lines and logs.

Answers quote that text, so the error around a secret has to survive, and so do names, taints and selectors.
"""

import re
from collections.abc import Iterable

REMOVED = "[removed]"
SHORTEST_REPEATED = 6

# Kubernetes says "key" of every label and taint, so that word counts only after one that makes it a credential.
_KEY = r"(?:api|app|access|account|secret|private|licen[cs]e|routing|integration|service|signing|encryption|master)"
_WORD = (
    r"(?:(?<!by)(?<!com)pass(?:word|wd|phrase)?|pwd|(?<!:)secret|token|credentials?|signature|\bsig"
    rf"|{_KEY}[_-]?key(?:_base)?|[_-]pw|_pat|[_-]auth|webhook(?:[_-]?url)?)"
)
_WORD_SIGNS = "pass pw secret token credential sig key _pat auth webhook"
# In an environment variable's name the word may stand anywhere, unless the name says that it only points to a secret.
_VARIABLE = (
    r"(?-i:(?:PASS(?:WORD|WD|PHRASE)?|SECRET|TOKEN|CREDENTIALS?|AUTH|_KEY)(?![A-Z])[A-Z0-9_]{0,40}"
    r"(?<!_FILE)(?<!_PATH)(?<!_NAME)(?<!_ID)(?<!_ARN))"
)
_QUOTED = r"""(?:\\"[^"\n]{0,4000}\\"|"(?:[^"\\\n]|\\.){0,4000}"|'[^'\n]{0,4000}')"""
# Punctuation that ends a value belongs to the sentence around it.
_BARE = r"""["']?(?:[^\s&;,"']|[&;,](?![\w.-]{1,40}=)(?=[^\s"']))+"""
_VALUE = f"({_QUOTED}|{_BARE})"
_PROSE = r"(?:is|was|must|flag|requires?|not|and|or|to)\s"
# What follows "token:" in an error: an address, a status, the next part of a chain such as "x509:", an instance, or the
# end of a taint as the scheduler prints it.
_ERROR_OR_NAME = (
    r"\d{1,3}(?:\.\d{1,3}){3}:|\d{3}(?![\w!-])|https?:|[a-z]\w{0,20}: |i-[0-9a-f]{8,17}\b|[a-z]{1,20}\d{1,2}\}"
)
_WORDS = re.compile(r"[A-Z][a-z]{3,}")
_HARMLESS = re.compile(
    r"""[\\"']*(?:true|false|none|null|nil|\[removed\][.:)\]}]*|arn:aws.*|\$[{(].*[})].*|\$\([a-z]+|)[\\"']*""", re.I
)


class _Rule:
    """The pattern's first group stays, and its second is a secret."""

    def __init__(self, signs: str, pattern: str) -> None:
        """It is tried only on text that has one of the signs, since a scan reads many thousands of messages."""
        self.signs, self.pattern = signs.split() or [""], re.compile(pattern, re.IGNORECASE)

    def is_secret(self, value: str) -> bool:
        return not _HARMLESS.fullmatch(value)


class _RandomText(_Rule):
    def is_secret(self, value: str) -> bool:
        """Over half of random base64 is capitals and digits. A name in CamelCase has few, and a hash has one case."""
        share = sum(each.isupper() or each.isdigit() for each in value) / len(value)
        is_name = sum(map(len, _WORDS.findall(value))) > 0.55 * len(value)
        return share > 0.3 and not is_name and value not in (value.lower(), value.upper())


_RULES = (
    _Rule(
        "-----begin",
        r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----)"
        r"((?:(?:(?:\n|\\n)(?:[^\n]{0,60}\s)??| )[\w+/=]{16,})*)",
    ),
    # Addresses that hold a credential
    _Rule("@", r"(://[^\s/:@]{0,200}:)(\S{1,400})(?=@)"),
    _Rule("@", r"(://)([^\s/:@]{1,400})(?=@)"),
    _Rule("@tcp( @unix(", r"(\b[\w.-]{1,60}:)([^\s:@]{1,200})(?=@(?:tcp|unix)\()"),
    _Rule(
        "hook telegram pagerduty",
        r"((?:hooks\.slack(?:-gov)?\.com/\w{1,20}|discord(?:app)?\.com/api/webhooks|hooks\.zapier\.com/hooks"
        r"|(?:webhook|outlook)\.office(?:365)?\.com/webhook\w{0,2}|pagerduty\.com/integration)/|api\.telegram\.org/bot)"
        r"([\w/@:%-]{1,400})",
    ),
    _Rule("hook", r"(https?://[^\s\"']{1,200}?/(?:web)?hooks?/)(?=[a-z/-]{0,200}\d)([\w/-]{20,400})"),
    _Rule("key= code=", r"([?&](?:key|code)=)([\w%+/=-]{16,400})"),
    # Headers
    _Rule(
        "authorization",
        r"((?<![a-z])authorization(?:\\?\")?:[ \t]*\[?(?:\\?\")?(?:bearer|basic|token|apikey) )"
        r"([^\s'\"\]\\]{1,4000})",
    ),
    _Rule("authorization", r"((?<![a-z])authorization:[ \t]*)(?=\S{0,200}\d)([\w.~+/=-]{6,4000})"),
    _Rule("bearer basic", r"(\b(?:bearer|basic)\s+)(?!(?-i:[a-z-]+)(?![\w~+/=-]))([\w.~+/=-]{16,})"),
    # Values under a telling name. bash traces one with spaces as 'NAME=a b'.
    _Rule(_WORD_SIGNS, rf"('[\w.-]{{0,60}}(?:{_WORD}|{_VARIABLE})=)([^'\n]{{1,4000}})(?=')"),
    _Rule(
        _WORD_SIGNS,
        rf"((?:{_WORD}|{_VARIABLE})(?:\\?[\"'])?(?: => | = |= (?=[\"']|\S{{0,200}}\d)|=))"
        rf"(\{{[^\n]{{0,4000}}|{_QUOTED}|{_BARE})",
    ),
    _Rule(
        _WORD_SIGNS,
        rf"((?:{_WORD}|{_VARIABLE}|SecretString)\\?[\"'] ?:[ \t]*\[?)"
        rf"({_QUOTED}|(?=[\w-]{{0,200}}\d)[\w-]{{4,400}}(?![\w:-]))",
    ),
    _Rule("-pass", rf"((?<!\S)-passw(?:or)?d[ \t]+)(?!-|{_PROSE}){_VALUE}"),
    _Rule("--", rf"(--[\w.-]{{0,40}}{_WORD}(?:[ \t]+|[\"'],[ \t]*(?=[\"'])))(?![\"']?-|{_PROSE}){_VALUE}"),
    # Prose and errors say "token: AccessDenied" too, so here it has to look like a secret.
    _Rule(
        _WORD_SIGNS,
        rf"((?:{_WORD}|{_VARIABLE}):[ \t]*|_(?:key|token|password)[ \t]+)(?!{_ERROR_OR_NAME})"
        rf"(?=\S{{0,200}}\d){_VALUE}",
    ),
    _Rule(
        "password", rf"((?<![\w\"'] )password:[ \t]*(?:\n[ \t]*(?=\S{{0,200}}\d))?)(?=\S+[ \t]*(?:$|\n)|[\"']){_VALUE}"
    ),
    # Programs that take a password under a short flag
    _Rule("login mysql sshpass", r"(\b(?:login|mysql\w{0,8}|sshpass)\b[^\n]{0,200}?\s-p ?)(?!-)(\S{1,400})"),
    _Rule("redis-cli", r"(redis-cli[^\n]{0,200}?\s-a )(?!-)(\S{1,400})"),
    _Rule("-u", r"(\s(?:-u|--user) ['\"]?[^\s:]{1,100}:)([^\s'\"]{4,400})"),
    _Rule("identified", r"((?-i:IDENTIFIED (?:WITH \w{1,40} )?BY )|identified by (?=['\"]))(\S{1,400})"),
    # Tokens that are known by their shape
    _Rule(
        "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- hf_ tskey- hvs. hvb. npm_ dckr_pat_ glsa_ _live_ nrak-",
        r"()\b((?:gh[pousr]_|github_pat_|glpat-|hf_|tskey-|hv[sb]\.|npm_|dckr_pat_|glsa_|[sr]k_live_|NRAK-)"
        r"(?!(?-i:[a-z_]+)\b)[\w.-]{15,400}\w)",
    ),
    _Rule("xox xapp", r"()\b((?:xox[a-z]|xapp)-[\w-]+)"),
    _Rule("akia asia aiza", r"()\b((?-i:(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{35}))"),
    _Rule("sk-", r"()(?<![\w-])(?-i:(?=sk-[\w-]{0,200}[A-Z]))(sk-[\w-]{32,400})"),
    _Rule("eyj", r"()\b(eyJ[\w-]+\.[\w-]+\.[\w-]+)"),
    _Rule("k8s-aws-v1.", r"(k8s-aws-v1\.)([\w-]{16,})"),
    _RandomText("", r"()(?<![\w/+.:-])(?!/)([a-z0-9/+]{40,}={0,2})(?![\w-]|\.\w)"),
)
# A boot script is traced command by command, and has no selectors or taints to spare, so looser names count there.
_LOOSE = r"(?:pass(?:word|wd|phrase)?|secret|token|credential|auth|licen[cs]e|key|_pw|_pat)(?![a-z])[\w.-]{0,30}"
_SHELL_WORD = r"""("[^"\n]{0,4000}"|'[^'\n]{0,4000}'|\S{1,4000})"""
_BOOT_RULES = (
    _Rule("", rf"('[\w.-]{{0,60}}{_LOOSE}=)([^'\n]{{1,4000}})(?=')"),
    _Rule("", rf"({_LOOSE}[\"']?[ \t]?=[ \t]?)(\{{[^\n]{{0,4000}}|{_SHELL_WORD[1:-1]})"),
    _Rule("--", rf"(--[\w-]{{0,30}}{_LOOSE}(?<!-stdin)(?<!-id)[ \t]+)(?!-){_SHELL_WORD}"),
    _Rule("", rf"(\"[\w.-]{{0,40}}{_LOOSE}\\?\":[ \t]*)({_QUOTED})"),
    _Rule("", r"((?:auth|licen[cs]e|key):[ \t]+)(?=\S{0,200}\d)(?!\d+:)([^\s'\"]{6,4000})"),
    _Rule("authorization:", r"(authorization:[ \t]*(?:\w{3,10} )?)([^\s'\"]{1,4000})"),
    _Rule("'random'", r"('random' passwords[^\n]{0,200}\n(?:[^\n]{0,60}\n){0,2}?[^\n]{0,80}\w:)(\S{1,200})"),
    _Rule("", r"()\b((?-i:[a-z0-9]{6}\.[a-z0-9]{16}))\b"),  # kubeadm's token; elsewhere an Event's name looks the same
)
_READS_A_SECRET = re.compile(r"\+ .*(?:chpasswd|-stdin|\bpasswd\b)")
_ECHO = _Rule("", r"(\+ (?:echo|printf) )(.+)")
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\r")
_SECRET_NAME = re.compile(r"pass|pwd|secret|token|credential|auth|webhook|key(?![a-z])|(?<![a-z])pin(?![a-z])", re.I)


def redact(text: str) -> str:
    return _without_secrets(text, _RULES, set()) if text else text


def redact_log(text: str) -> str:
    """For a machine's console, where a script goes on to use the secrets that it has set."""
    found: set[str] = set()
    lines = _TERMINAL_CODES.sub("", text).split("\n")
    for at, line in enumerate(lines):
        # The two sides of a pipe are traced in either order.
        if "+ " in line and any(map(_READS_A_SECRET.search, lines[max(0, at - 1) : at + 2])):
            lines[at] = _without_secrets(line, [_ECHO], found)
    text = _without_secrets("\n".join(lines), (*_BOOT_RULES, *_RULES), found)
    for secret in sorted(found, key=len, reverse=True):
        # A path that a secret's name was given is still wanted in an error.
        if len(secret) >= SHORTEST_REPEATED and not secret.startswith("/"):
            text = text.replace(secret, REMOVED)
    return text


def sounds_secret(name: str) -> bool:
    """For the name of a tag, annotation or setting whose value can be done without, so it errs towards yes."""
    return _SECRET_NAME.search(name) is not None


def _without_secrets(text: str, rules: Iterable[_Rule], found: set[str]) -> str:
    """`found` gains each secret."""
    lowered = text.lower()
    for rule in rules:
        if any(map(lowered.__contains__, rule.signs)):
            text = _applied(rule, text, found)
    return text


def _applied(rule: _Rule, text: str, found: set[str]) -> str:
    def remove(match: re.Match[str]) -> str:
        if not rule.is_secret(match[2]):
            return match[0]
        found.add(match[2].strip("\"'"))
        return match[1] + REMOVED

    return rule.pattern.sub(remove, text)

"""What a file's name and start say of it, so that nothing large is read in vain."""

import re
from dataclasses import dataclass

from bot.sources.aws_replies import READS
from bot.sources.controller_logs import is_log
from bot.sources.files import unusable
from bot.sources.files.pasted_hpas import is_pasted_hpa
from playbooks.model.kinds import KINDS

HEAD = 2**20  # what a file is recognised by
PASTE = 2**14  # within which the first HPA of a paste begins
SUFFIXES = (".yaml", ".yml", ".json")
AWS_KEYS = {*(read.reply_key for read in READS.values()), "WarmPoolConfiguration", "CompositeAlarms"}
_AWS_KEY = rf'(?:{"|".join(sorted(AWS_KEYS))})(?:":|:\s*(?:[-\[]|i-|\n  ))'
_OUR_KIND = rf"""kind"?:\s*["']?(?:{"|".join(KINDS)}|(?:External)?MetricValue|(?=List))(?:List)?\b"""
_MAY_HOLD_OBJECTS = re.compile(rf'apiVersion|kind"?\s*:|{_AWS_KEY}')
# An indented kind may be another tool's reference to one, as in a chart's values.
_OURS = re.compile(
    rf'(?:^(?:- )?|"){_OUR_KIND}|"AutoScalingGroupName":|\A\W*(?:{_AWS_KEY}|apiVersion\W+v1\W+items)', re.MULTILINE
)
_OBJECT = re.compile("^apiVersion:", re.MULTILINE)
_STARTS_AS_OUTPUT = re.compile(rf'(?:\s*#.*\n)*+[\s\[{{"-]*+(?:(?:apiVersion|kind)"?:|{_AWS_KEY})')


@dataclass(frozen=True)
class Look:
    name: str
    head: str

    @property
    def has_suffix(self) -> bool:
        return self.name.lower().endswith(SUFFIXES)

    @property
    def is_output(self) -> bool:
        return bool(_STARTS_AS_OUTPUT.match(self.head))

    @property
    def is_ours(self) -> bool:
        """A script or a note may quote a manifest, but neither starts like one nor is named like one."""
        is_audit_log = "audit.k8s.io/" in self.head[:100]
        return (self.has_suffix or self.is_output) and not is_audit_log and bool(_OURS.search(self.head))

    @property
    def is_binary(self) -> bool:
        return "\0" in self.head and not self.is_ours and not self._is_named_log

    @property
    def is_log(self) -> bool:
        if self.is_output or self.wrong_output or self.is_binary:
            return False
        if self._is_named_log:
            return is_log(self.head, within=HEAD)
        return not _OBJECT.search(self.head) and is_log(self.head, within=1 if self.head.lstrip()[:1] == "{" else 50)

    @property
    def is_pasted_hpa(self) -> bool:
        start = self.head[:PASTE].replace("\r", "").replace("\u00a0", " ")
        return not self.is_output and not _OBJECT.search(self.head) and is_pasted_hpa(start)

    @property
    def wrong_output(self) -> unusable.Unusable | None:
        """None also where the error for one kind stands above the objects of another."""
        wrong = unusable.wrong_output(self.head)
        return None if wrong is None or _OBJECT.search(self.head) else wrong

    def is_worth_parsing(self, is_named: bool) -> bool:
        if self.wrong_output or self.is_binary or (self._is_named_log and not self.is_output):
            return False
        return is_named or bool(_MAY_HOLD_OBJECTS.search(self.head))

    @property
    def _is_named_log(self) -> bool:
        return self.name.lower().endswith(".log")

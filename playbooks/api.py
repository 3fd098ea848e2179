"""The only public Python module: the names in scalewhy's JSON reports, and what plug-ins are written with."""

from playbooks.answers.explain import CODES as FINDING_CODES
from playbooks.model.fix import FIX_KINDS
from playbooks.model.report import Verdict
from playbooks.plug_ins.offered import Context, Effect, Finding, Playbook, Pod, Rule

__all__ = ["FINDING_CODES", "FIX_KINDS", "Context", "Effect", "Finding", "Playbook", "Pod", "Rule", "Verdict"]

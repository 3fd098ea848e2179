"""The only public Python module: the names in scalewhy's JSON reports, and what plug-ins are written with."""

from playbooks.fixes import registry
from playbooks.judge.registry import CODES as FINDING_CODES
from playbooks.model.report import Verdict
from playbooks.plug_ins.offered import Context, Effect, Finding, Playbook, Pod, Rule

FIX_KINDS = tuple(registry.FIX_KINDS)

__all__ = ["FINDING_CODES", "FIX_KINDS", "Context", "Effect", "Finding", "Playbook", "Pod", "Rule", "Verdict"]

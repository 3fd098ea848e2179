"""The only public Python module: the names that appear in scalewhy's JSON reports."""

from playbooks.answers.explain import CODES as FINDING_CODES
from playbooks.model.fix import FIX_KINDS
from playbooks.model.report import Verdict

__all__ = ["FINDING_CODES", "FIX_KINDS", "Verdict"]

"""The only public Python module: the names that appear in scalewhy's JSON reports."""

from playbooks.model.fix import FIX_KINDS
from playbooks.model.report import Verdict
from playbooks.replicas.rules import CODES as FINDING_CODES

__all__ = ["FINDING_CODES", "FIX_KINDS", "Verdict"]

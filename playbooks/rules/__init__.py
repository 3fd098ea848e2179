"""One rule a file, in the folder of its code's prefix, with its template beside it."""

from playbooks.model.report import Role, Wants
from playbooks.rules.declaration import Found, Rank, any_finding, demotes, hides, rule

__all__ = ["Found", "Rank", "Role", "Wants", "any_finding", "demotes", "hides", "rule", "scopes"]

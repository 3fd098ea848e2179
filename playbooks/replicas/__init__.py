"""Why a workload keeps its replicas. Each rule has its wording in a template beside it."""

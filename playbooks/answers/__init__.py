"""One answer for each kind of target: which playbooks speak, how far the chain is followed, what comes first."""
